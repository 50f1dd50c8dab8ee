// Each task's longest wait, sleep and blocked time: the stalls that are worth explaining.
#pragma once

#include "causes/common/resolver.h"

struct stall_record {
	struct interval interval; // its tasks are the first pass's
	const struct task *culprit; // that took most of it, or NULL
	int64_t culprit_ns;
};

// Of the intervals that end in the filter's window on its CPUs, and those still open in it.
struct task_stalls {
	int64_t longest_ns[TASK_UNKNOWN]; // by state; 0 if there is none, and always for running
	struct stall_record *longest[TASK_UNKNOWN];
	struct stall_record *open_wait; // or NULL; it is not among the longest
	int64_t last_wait_end_ns; // of any wait that touches the window
};

struct stalls {
	const struct filter *filter;
	ARRAY(struct task_stalls) by_task;
	ARRAY(int64_t) by_culprit; // all zero between two calls
	struct arena arena;
};

struct stalls *stalls_of(struct facts *facts);

static inline const struct task_stalls *task_stalls_of(struct stalls *stalls,
						       const struct task *task)
{
	return &ARRAY_AT(stalls->by_task, task->index);
}

// NULL if there is none. A wait that is still open competes with those that ended.
const struct interval *stalls_longest(struct stalls *stalls, const struct task *task,
				      enum task_state state);
