// The records that `perf script --show-lost-events`, `--show-switch-events` and
// `--show-task-events` print, which become the same sideband events as they do in a perf.data.
#pragma once

#include "readers/text/parser.h"

// False if the line is no "PERF_RECORD_".
bool perf_record_read(struct parser *parser, const struct head *head);
