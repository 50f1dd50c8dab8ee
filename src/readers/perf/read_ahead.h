// Fills batches ahead of their consumer, on a second thread once the recording proves long enough
// to pay for one. The events are the same either way.
#pragma once

#include <pthread.h>

#include "readers/perf/order.h"

enum { READ_AHEAD_BATCHES = 16 };

struct read_ahead {
	struct order order;
	struct merged_batch *batches[READ_AHEAD_BATCHES]; // a ring; each is made at first need
	size_t plain_batches; // since the last description

	pthread_t thread;
	bool threaded;
	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_room, has_batches;
	size_t taken, filled; // counts of batches; the consumer still holds the last that it took
	struct error *failure;
	bool thread_done, stopping;
};

// Then add the sections to `order.scanner`.
void read_ahead_init(struct read_ahead *ahead, const struct attr_set *attrs);
void read_ahead_deinit(struct read_ahead *ahead);

// The next batch, whose events are the caller's until the next call, and the one after it if that
// is ready. After a description nothing is filled until the next call, so the attributes may be
// changed meanwhile.
struct error *read_ahead_next(struct read_ahead *ahead, struct merged_batch **out,
			      const struct merged_batch **upcoming) MUST_USE;
