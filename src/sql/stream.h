// The engine pushes rows and SQLite pulls them, so a scan runs on a thread of its own.
#pragma once

#include "sql/sources.h"

struct stream;

enum { MOST_COLUMNS = 16 };

// As SQLite sorts: null is least.
struct ordering {
	struct {
		uint8_t column;
		bool is_falling;
	} keys[MOST_COLUMNS];
	size_t count;
};

// Takes over the scan. If there is an ordering, the scan's columns must have few values: equal rows
// are then only counted, and all come at the end.
struct error *stream_create(struct job job, struct scan *scan, const struct ordering *ordering,
			    struct stream **out) MUST_USE;

// Stops the scan if need be. Its warnings are added to `result`.
void stream_end(struct stream *stream, struct result *result);

// The next row and how many times it occurs; NULL after the last. Valid until the next call.
struct error *stream_next(struct stream *stream, const union cell **row, int64_t *times) MUST_USE;
