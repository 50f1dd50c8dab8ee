// The period of a sample, where the record's own will not do: it is impossible, or is the
// difference of two readings of a counter.
#pragma once

#include "base/intern.h"
#include "facts/samples/event.h"
#include "trace/sample.h"

// Starts zeroed.
struct periods {
	struct intern counter_keys;
	ARRAY(uint64_t) last_values; // by id in `counter_keys`
};

void periods_deinit(struct periods *self);

// What a counter has gained since its last reading.
int64_t periods_gain(struct periods *self, const struct counter_reading *reading);

// When and by whom an event was last sampled on one CPU.
struct last_sample {
	int64_t time_ns, period;
	int32_t tid;
};

static inline struct last_sample last_sample_of(const struct event *ev, int64_t period)
{
	return (struct last_sample){.time_ns = ev->time_ns, .period = period, .tid = ev->tid};
}

int64_t period_check(struct sampled_event *event, const struct last_sample *last,
		     const struct event *ev, int64_t period, int64_t start_ns) RARE;

// A counter that wraps or is misread gives a period such as 2^47, which would outweigh all the
// rest. That is counted in the event, and replaced by the period before it. `start_ns` is the
// trace's.
static inline int64_t period_if_possible(struct sampled_event *event, struct last_sample *last,
					 const struct event *ev, int64_t period, int64_t start_ns)
{
	if (UNLIKELY(period > INT32_MAX))
		period = period_check(event, last, ev, period, start_ns);
	*last = last_sample_of(ev, period);
	return period;
}
