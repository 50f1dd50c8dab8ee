// What each task was doing at the time that --at names.
#pragma once

#include "causes/common/work.h"

// The `task` of each interval is the first pass's, and NULL where there is none.
struct task_moment {
	struct interval interval;
	struct interval work; // the stretch around it, as one interval of running

	// A syscall, lock or KVM exit that began right then, and the longest stall inside it.
	struct pair instance;
	struct interval stall;
};

struct moments {
	struct time_point at; // set it before the first event
	struct model *model;
	struct calls *calls;
	ARRAY(struct task_moment *) by_task; // NULL for a task that had not been seen
	struct arena arena;
};

// Times are often copied with microseconds only.
static inline bool begins_at(int64_t start_ns, int64_t at_ns)
{
	return start_ns >= at_ns && start_ns - at_ns < (at_ns % NS_PER_US ? 1 : NS_PER_US);
}

struct moments *moments_of(struct facts *facts);

// What is worth explaining: the stall inside an instance, or else the stretch of work if the task
// was running, or else the interval. NULL if there is none.
const struct interval *moments_stall(struct moments *self, const struct task *task);
