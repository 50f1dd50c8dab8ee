// The resolver gives every nanosecond of every interval one cause, and tells its listeners.
//
// It assumes that the model reports an interval before it applies the event that ended it, so that
// the facts still show the syscall that a sleep was in and the interrupt that is waking it. It
// gathers those, and lets the causes divide the interval (division.h).
//
// A few causes can be told only from the whole trace, such as a quota's period on a busy CPU. If
// the first pass finds one, it asks for a second, in which the facts that depend on causes are made
// anew. So ask for such a fact once before the trace is read, and again afterwards.
#pragma once

#include "causes/cause.h"

struct resolved_interval {
	const struct interval_facts *facts;
	const struct interval *interval;
	const struct segment *segments; // they tile it, and there are none if it takes no time
	size_t count;
};

#define SEGMENTS_EACH(segment, resolved)                                                           \
	for (const struct segment *(segment) = (resolved)->segments;                               \
	     (segment) < (resolved)->segments + (resolved)->count; (segment)++)

struct resolver;

struct resolver *resolver_of(struct facts *facts);

void resolver_listen(struct resolver *resolver,
		     void (*listener)(void *self, const struct resolved_interval *resolved),
		     void *self);

// What a listener that takes batches is told of each interval.
struct resolution {
	int64_t spare_ns; // of a wait, as in `struct queue_view`
	uint32_t count;
	bool is_woken_by_task; // the interval's waker is `waker` of its facts
	struct segment segments[];
};

static inline const struct resolution *resolution_after(const struct resolution *resolution)
{
	return (const void *)(resolution->segments + resolution->count);
}

// Loops over a batch's intervals, each with its resolution.
#define RESOLUTIONS_EACH(interval, resolution, batch)                                              \
	for (const struct resolution *(resolution) = (batch)->annex; (resolution);                 \
	     (resolution) = NULL)                                                                  \
		for (const struct interval *(interval) = (batch)->first;                           \
		     (interval) < (batch)->end;                                                    \
		     (interval)++, (resolution) = resolution_after(resolution))

// The listener is as `intervals` of a `struct observer`, and keeps to its rules.
void resolver_listen_in_batches(struct resolver *resolver,
				void (*listener)(void *self, const struct interval_batch *batch),
				void *self);

// For `interval_log_add`.
struct sleep_context resolver_context(struct resolver *resolver,
				      const struct interval_facts *facts);

// The state of a cause that has one, after the last event.
void *cause_state(struct facts *facts, const struct cause *cause);
