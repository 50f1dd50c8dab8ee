// The sums of a profile. A sample is added to each entry on its stack as it comes, so memory
// follows the number of rows; whole stacks are kept only if they were asked for.
#pragma once

#include "analyses/profile/choices.h"
#include "model/filter.h"
#include "symbols/symbolizer.h"

struct amount {
	int64_t samples, period;
};

// No sum exceeds its meter's, and that is kept from overflowing.
static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->samples += more.samples;
	sum->period += more.period;
}

// One sampled event. Different ones are never added together.
struct meter {
	uint32_t index;
	struct str name;
	struct amount all; // in the window, whatever the other filters
	struct amount shown; // set when the rows are made
	bool is_tracepoint, has_stacks;
	bool lacks_periods, periods_vary;
	int64_t sample_period; // of the latest sample
	int64_t rate_hz;
	struct map buckets; // by CPU and task
	struct bucket *last_bucket;
};

// The samples of one meter on one CPU and of one task. A key that is not needed is left out.
struct bucket {
	uint32_t index;
	struct meter *meter;
	int32_t cpu;
	const struct task *task;
	struct amount all;
	struct amount shown; // set when the rows are made
};

// Places that agree in the chosen keys are one entry.
struct entry_sums {
	struct bucket *bucket;
	uint32_t entry;
	struct amount self, total;
	uint64_t last_sample; // so that recursion counts once
};

enum { NO_ENTRY = UINT32_MAX };

// What the tally keeps for each place.
struct site {
	uint32_t entry; // NO_ENTRY if the filters hide it
	const struct bucket *bucket; // of `sums`
	struct entry_sums *sums;
	int64_t samples; // whose leaf it is
};

// Starts zeroed but for what it borrows.
struct profile_tally {
	const struct choices *choices;
	const struct catalog *catalog;
	const struct filter *filter;

	struct intern meter_names, entry_keys;
	ARRAY(struct meter *) meters;
	ARRAY(struct bucket *) buckets;
	ARRAY(uint32_t) entry_places; // by entry: the first place that it was made for
	ARRAY(struct site) sites; // by place
	struct map sums; // by bucket and entry
	uint64_t sample_number;

	// Each key is 32-bit words: the bucket's index, and then places, leaf first.
	struct intern stacks;
	ARRAY(struct amount) stack_amounts;

	struct buffer key;
	struct arena arena;
};

void profile_tally_deinit(struct profile_tally *tally);

struct meter *profile_tally_meter(struct profile_tally *tally, struct str name);

struct observation {
	struct meter *meter;
	int32_t cpu;
	const struct task *task; // may be NULL
	struct amount amount; // the period may be UNKNOWN
	struct place_list stack;
	size_t leaf; // the frame that gets it as its own
};

void profile_tally_add(struct profile_tally *tally, const struct observation *seen);

// The CPU time that an amount of this meter stands for, or UNKNOWN.
int64_t meter_time_ns(const struct meter *meter, struct amount amount);

// By period where there are periods.
static inline int64_t meter_weigh(const struct meter *meter, struct amount amount)
{
	return meter->lacks_periods || !meter->all.period ? amount.samples : amount.period;
}

#define OFF_CPU_METER "off-cpu"
