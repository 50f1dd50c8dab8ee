// Each task's longest wait, sleep and blocked time: the stalls that are worth explaining.
#pragma once

#include "analyses/analysis.h"

// Of the intervals that end in the filter's window on its CPUs, and those still open in it.
struct task_stalls {
	int64_t longest_ns[TASK_UNKNOWN]; // by state; 0 if there is none, and always for running
	struct interval *longest[TASK_UNKNOWN];
	struct interval *open_wait; // or NULL; it is not among the longest
	int64_t last_wait_end_ns; // of any wait that touches the window
};

struct stall_finder {
	const struct filter *filter;
	ARRAY(struct task_stalls) by_task;
	struct arena arena;
};

// Starts observing the context's model, so the finder must not move.
void stall_finder_init(struct stall_finder *finder, struct context *context);
void stall_finder_deinit(struct stall_finder *finder);

// NULL if there is none. A wait that is still open competes with those that ended.
const struct interval *stall_finder_longest(struct stall_finder *finder, const struct task *task,
					    enum task_state state);

static inline int64_t interval_ns(const struct interval *interval)
{
	return interval ? interval->end_ns - interval->start_ns : 0;
}

static inline bool state_is_rest(enum task_state state)
{
	return state == TASK_ASLEEP || state == TASK_BLOCKED;
}
