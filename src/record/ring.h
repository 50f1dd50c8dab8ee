// The latest of what perf writes to a pipe, in bounded memory. Any stretch of it can be written as
// a perf.data of its own.
#pragma once

#include "record/perf_file.h"
#include "record/sideband_state.h"

// It starts zeroed, but for the first.
struct ring {
	size_t max_bytes; // of records; beyond it the oldest go, wanted or not

	// Every CPU's events are there after the first time, and up to the second. Both are 0 at
	// first.
	int64_t start_ns, settled_ns;
	int64_t newest_ns;
	bool has_overflowed;

	struct buffer unread; // the start of a record
	bool has_header;
	struct attr_set attrs;
	ARRAY(struct buffer) attr_records;
	struct perf_file frame; // only its features
	struct buffer preamble; // perf's other records about the recording
	struct sideband_state sideband;
	ARRAY(struct ring_chunk *) chunks;
	int64_t newest_before_round_ns;
};

void ring_deinit(struct ring *self);

// Takes what one read gives. `*at_end` is set at the end of the pipe.
struct error *ring_read(struct ring *self, int fd, bool *at_end) MUST_USE;

// Gives up the events up to this time.
void ring_forget(struct ring *self, int64_t time_ns);

// Writes the events from `start_ns` to `end_ns` to an empty file, with `machine` as its description
// of the machine unless that is empty. Returns an errno.
int ring_write(struct ring *self, int64_t end_ns, int fd, bool compresses, struct str machine)
	MUST_USE;
