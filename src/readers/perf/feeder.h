// Fills parcels ahead of their consumer, on a second thread once the recording proves long enough
// to pay for one. The events are the same either way.
#pragma once

#include <pthread.h>

#include "readers/perf/order.h"

enum { FEEDER_PARCELS = 16 };

struct feeder {
	struct order order;
	struct parcel *parcels[FEEDER_PARCELS]; // a ring; each is made at first need
	size_t plain_parcels; // since the last description

	pthread_t thread;
	bool threaded;
	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_room, has_parcels;
	size_t taken, filled; // counts of parcels; the consumer still holds the last that it took
	struct error *failure;
	bool thread_done, stopping;
};

// Then add the sections to `order.scanner`.
void feeder_init(struct feeder *feeder, const struct attr_set *attrs);
void feeder_deinit(struct feeder *feeder);

// The next parcel, whose events are the caller's until the next call, and the one after it if that
// is ready. After a description nothing is filled until the next call, so the attributes may be
// changed meanwhile.
struct error *feeder_next(struct feeder *feeder, struct parcel **out,
			  const struct parcel **upcoming) MUST_USE;
