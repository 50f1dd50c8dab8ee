// Adds up each task's intervals, within the filter's window and CPUs.
#pragma once

#include "base/histogram.h"
#include "facts/facts.h"

// One task on one CPU.
struct placement {
	int32_t cpu;
	int64_t run_ns, switch_ins;
};

struct task_stats {
	int64_t state_ns[TASK_STATE_COUNT]; // waiting excludes an open wait
	int64_t run_edge_ns, accounted_ns, preempt_wait_ns, open_wait_ns;
	int64_t switch_ins, voluntary, preempted, migrations, uncertain_waits;
	struct histogram waits;
	int64_t wait_max_at_ns;
	struct placement *last_placement;
	bool present; // something of it lies in the window
};

struct task_totals {
	struct model *model;
	const struct filter *filter;
	ARRAY(struct task_stats) by_task;
	struct map placements; // by task index and CPU
	struct map successions; // counts, by the indexes of a task and the next; only with --task
	bool follows_successors, has_runtime;
	unsigned leave_states; // a bit for each that was seen
	struct arena arena;
};

struct task_totals *task_totals_of(struct facts *facts);

// Fills `accounted_ns` too, which takes a look at a third of a typical trace's events.
void task_totals_add_runtime(struct task_totals *totals);

static inline struct task_stats *task_totals_at(struct task_totals *totals, const struct task *task)
{
	return &ARRAY_AT(totals->by_task, task->index);
}

// `into` starts zeroed. The caller releases its histogram.
void task_stats_merge(struct task_stats *into, const struct task_stats *from);
