// The parts of a sample that follow those of fixed size.
#pragma once

#include "readers/perf/attrs.h"

// For the types of samples. An event's `source` is its record, and its type's `reader_data` the
// attr.
extern const struct event_ops sample_ops;

// A cursor at the size of a sample's raw data, past any counter values and call chain.
struct cursor sample_seek_raw(const struct attr *attr, const uint8_t *record);
