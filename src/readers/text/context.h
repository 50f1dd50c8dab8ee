// Whether a wake came from an interrupt, by its stack. `perf script` prints no flags that say so,
// nor does ftrace without its `irq-info` option.
#pragma once

#include "trace/event.h"

void mark_wakes_by_interrupts(struct batch *batch);
