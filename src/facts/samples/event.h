// One sampled event, such as cycles, and what its samples weigh. Events are never added together.
#pragma once

#include "base/memory.h"
#include "base/number.h"
#include "base/str.h"

#define OFF_CPU_EVENT "off-cpu"
#define WALL_CLOCK_EVENT "wall-clock"

struct sample_sum {
	int64_t samples, period;
};

// No sum exceeds its event's, and that is kept from overflowing.
static inline void sample_sum_add(struct sample_sum *sum, struct sample_sum more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

static inline struct sample_sum sample_sum_less(struct sample_sum sum, struct sample_sum part)
{
	return (struct sample_sum){sum.samples - part.samples, sum.period - part.period};
}

enum event_unit {
	UNIT_COUNT,
	UNIT_CYCLES,
	UNIT_CPU_NS,
	UNIT_OFF_CPU_NS, // wholly or in part
};

struct sampled_event {
	uint32_t index;
	struct str name;
	enum event_unit unit;
	bool is_tracepoint, has_stacks;
	bool lacks_periods, periods_vary;
	int64_t rate_hz; // at which it was sampled, or 0
	int64_t first_ns, last_ns, last_period;
	int64_t impossible_periods, largest_impossible;

	// In the window: everything; what is not idle time; and what passes all the filters.
	struct sample_sum all, busy, chosen;
	int64_t time_ns; // that `all` stands for, or UNKNOWN
};

// From a name as any version of perf spells it: "cycles:u", "cpu_core/cycles:P/".
enum event_unit event_unit_of(struct str name);

// Sets `time_ns`, once all is counted. At most `parallel` samples can be taken at one time.
void sampled_event_finish(struct sampled_event *event, size_t parallel);

// By period where there are periods.
static inline int64_t sampled_weight(const struct sampled_event *event, struct sample_sum sum)
{
	return event->lacks_periods || !event->all.period ? sum.samples : sum.period;
}

// The time that some of its samples stand for, or UNKNOWN. It is in proportion to their weight.
int64_t sampled_time_ns(const struct sampled_event *event, struct sample_sum sum);

// Counters and timers come before tracepoints, and otherwise in the order of their first samples.
static inline int sampled_event_compare(const struct sampled_event *a,
					const struct sampled_event *b)
{
	return a->is_tracepoint != b->is_tracepoint ? a->is_tracepoint - b->is_tracepoint
						    : COMPARE(a->index, b->index);
}
