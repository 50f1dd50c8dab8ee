// How long CPUs other than a waiting task's own were idle: each, and any of them.
#pragma once

#include "model/model.h"

// Time of which `covered_ns` at least is idle; all of it, unless ranges had to be merged.
struct idle_range {
	int64_t start_ns, end_ns, covered_ns;
};

// Starts zeroed.
struct idle_time {
	ARRAY(int64_t) by_cpu;
	ARRAY(struct idle_range) ranges; // in order, and disjoint
};

void idle_time_deinit(struct idle_time *idle);
void idle_time_add(struct idle_time *idle, int32_t cpu, int64_t start_ns, int64_t end_ns);
int64_t idle_time_of_any(const struct idle_time *idle);

static inline int64_t idle_time_of(const struct idle_time *idle, int32_t cpu)
{
	return (size_t)cpu < idle->by_cpu.count ? idle->by_cpu.items[cpu] : 0;
}
