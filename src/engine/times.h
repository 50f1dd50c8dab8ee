// Two kinds of time mean nothing until the trace has been read: "-2s", before its end, and a time
// of day. They are turned into times on the trace's clock, so that no filter or analysis meets
// them.
#pragma once

#include "base/input.h"
#include "base/options.h"
#include "table/result.h"

// Whether an option whose value is a TIME has one of those.
bool times_need_trace(const struct options *options);

// Reads the trace once and rewinds it. Adds all the options to `resolved`, with "@SECONDS" for
// those times. The new values live as long as the result.
struct error *times_resolve(const struct options *options, struct input *input,
			    struct result *result, struct options *resolved) MUST_USE;
