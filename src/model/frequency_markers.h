// cpu_frequency tells only of changes, so LISA and devlib write each CPU's frequency as a marker
// when a recording starts and ends: "cpu_frequency_devlib: state=1000000 cpu_id=0".
#pragma once

#include "model/model.h"

// For model.c: passes such markers to the observers of EV_CPU_FREQUENCY, as events of that kind.
void frequency_markers_observe(struct model *model);
