// Adds up each task's intervals, within the filter's window and CPUs.
#pragma once

#include "base/histogram.h"
#include "facts/facts.h"

// One task on one CPU.
struct placement {
	int32_t cpu;
	uint32_t switch_ins; // it stops at its greatest value
	int64_t run_ns;
};

// A task's placements, as a hash table by CPU. A task that roams a large machine has hundreds.
struct placements {
	struct placement *slots; // a free one has FREE_PLACEMENT as its CPU
	uint32_t count, capacity;
};

enum { FREE_PLACEMENT = INT32_MIN };

#define PLACEMENTS_EACH(placement, set)                                                            \
	for (const struct placement *(placement) = (set).slots;                                    \
	     (placement) && (placement) < (set).slots + (set).capacity; (placement)++)             \
		if ((placement)->cpu != FREE_PLACEMENT)

int64_t placements_run_ns(const struct placements *set, int32_t cpu);

// Whether any is on a CPU that the trace names.
bool placements_name_cpu(const struct placements *set);

struct task_stats {
	int64_t state_ns[TASK_STATE_COUNT]; // waiting excludes an open wait
	int64_t run_edge_ns, accounted_ns, preempt_wait_ns, open_wait_ns;
	int64_t switch_ins, voluntary, preempted, migrations, uncertain_waits;
	struct histogram waits;
	int64_t wait_max_at_ns;
	struct placements placements; // not merged
	bool present; // something of it lies in the window
};

struct task_totals {
	struct model *model;
	const struct filter *filter;
	ARRAY(int64_t) accounted_ns; // by task, until the pass ends; only with a filter
	bool follows_successors, has_runtime;

	char gap[64]; // another thread may change the rest
	ARRAY(struct task_stats) by_task;
	struct map successions; // counts, by the indexes of a task and the next; only with --task
	unsigned leave_states; // a bit for each that was seen
	struct arena arena;
};

struct task_totals *task_totals_of(struct facts *facts);

// Fills `accounted_ns` too.
void task_totals_add_runtime(struct task_totals *totals);

static inline struct task_stats *task_totals_at(struct task_totals *totals, const struct task *task)
{
	return &ARRAY_AT(totals->by_task, task->index);
}

// `into` starts zeroed. The caller releases its histogram.
void task_stats_merge(struct task_stats *into, const struct task_stats *from);
