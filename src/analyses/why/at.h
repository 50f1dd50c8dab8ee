// What each task was doing at the time that --at names.
#pragma once

#include "analyses/analysis.h"
#include "model/pairs.h"

struct task_moment {
	struct interval interval; // its `task` is NULL if the task was not seen then

	// A syscall, lock or KVM exit that began right then, and the longest stall inside it.
	struct pair instance;
	struct interval stall;
};

struct moment_finder {
	struct model *model;
	struct time_point at;
	struct pair_matcher *matcher;
	ARRAY(struct task_moment *) by_task; // NULL for a task that had not been seen
	struct arena arena;
};

// Starts observing the context's model, so the finder must not move.
void moment_finder_init(struct moment_finder *finder, struct context *context,
			struct time_point at);
void moment_finder_deinit(struct moment_finder *finder);

// What is worth explaining: the stall inside an instance, or else the interval. NULL if neither.
const struct interval *task_moment_stall(const struct task_moment *moment);
