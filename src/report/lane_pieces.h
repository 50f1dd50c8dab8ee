// Fills the lanes with each task's time by cause, and its wakes. They are read from the log of
// resolved intervals, so the trace is not read again for them.
#pragma once

#include "causes/common/resolved_log.h"
#include "facts/pictures/lanes.h"

// `room` is as for `lanes_choose`.
struct error *lanes_add_pieces(struct lanes *lanes, struct resolved_log *log, size_t room) MUST_USE;
