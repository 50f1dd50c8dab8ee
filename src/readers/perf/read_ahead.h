// Fills batches ahead of their consumer, on a second thread once the recording proves long enough
// to pay for one. The events are the same either way.
#pragma once

#include "base/pipeline.h"
#include "readers/perf/order.h"

enum { READ_AHEAD_BATCHES = 16 };

struct read_ahead {
	struct order order;
	struct pipeline pipeline;
	struct offload *offload; // for the pipeline
	struct merged_batch *batches[READ_AHEAD_BATCHES]; // by slot; each is made at first need
	struct error *failures[READ_AHEAD_BATCHES];
};

// Then add the sections to `order.scanner`.
void read_ahead_init(struct read_ahead *ahead, const struct attr_set *attrs,
		     struct offload *offload);
void read_ahead_deinit(struct read_ahead *ahead);

// The next batch, whose events are the caller's until the next call, and the one after it if that
// is ready. After a description nothing is filled until the next call, so the attributes may be
// changed meanwhile.
struct error *read_ahead_next(struct read_ahead *ahead, struct merged_batch **out,
			      const struct merged_batch **upcoming) MUST_USE;
