// The runs, waits and sleeps of a duration log. They are nearly all of it, so they are taken from
// the model's batches, on whichever thread has time, and most are records of twelve bytes.
#pragma once

#include "base/spool.h"
#include "facts/pictures/duration_log.h"

// Starts zeroed, but for its filter.
struct state_log {
	const struct filter *filter;
	struct spool spool;
	struct error *failure;
	int64_t last_end_ns;
	int64_t left_out; // intervals since the last record
};

void state_log_deinit(struct state_log *log);

// An observer's `intervals`. `self` is the log.
void state_log_add(void *self, const struct interval_batch *batch);

// Starts zeroed, but for its log.
struct state_reader {
	struct state_log *log;
	struct str records;
	int64_t last_end_ns;
	uint64_t place; // how many of the model's intervals it has passed; UINT64_MAX at the end
};

// After the last event. Only one reader may be in use.
struct error *state_reader_start(struct state_reader *reader) MUST_USE;

// Appends durations at `*next`, up to `full`, from the intervals before the place `until`. It may
// stop sooner.
struct error *state_reader_read(struct state_reader *reader, uint64_t until, struct duration **next,
				const struct duration *full) MUST_USE;
