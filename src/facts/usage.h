// Each task's time on each CPU, weighted by that CPU's frequency. Time may be in any one unit.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/number.h"

struct usage {
	int32_t cpu;
	int64_t active, clocked; // all of the time, and the part with a known frequency
	double weighted; // time multiplied by kHz

	// Polled frequencies. Logarithms are taken against the first, so that one that never
	// changes comes back exactly.
	int64_t polls, first_khz, last_khz;
	double log_sum, last_log;
};

// It starts zeroed.
struct usage_set {
	struct map by_key; // the task's index, and the CPU
	ARRAY(struct usage *) latest; // by task
	struct arena arena;
};

void usage_set_deinit(struct usage_set *set);

// Created at first sight; never moved.
struct usage *usage_of(struct usage_set *set, uint32_t task, int32_t cpu);

static inline const struct usage *usage_find(const struct usage_set *set, uint32_t task,
					     int32_t cpu)
{
	return map_get(&set->by_key, map_key_pair(task, (uint32_t)cpu));
}

// One poll, which found the task on this CPU. `khz` is positive, or UNKNOWN.
void usage_add_poll(struct usage *usage, int64_t active, int64_t khz);
void usage_merge(struct usage *into, const struct usage *from);

// The geometric mean of the polled frequencies, or NaN.
double usage_polled_mhz(const struct usage *usage);
