// The critical path: the chain of tasks and causes that set when a task ended.
//
// Every interval in the window is logged. The walk starts at the task's end and goes backwards. At
// a sleep for a peer or a lock it moves to the task that ended it, and at a task's birth to its
// parent. All other time stays with the task that it is in:
//
//	make  |=|....peer....|=|..peer..|=|
//	cc1     |======|timer|
//	lint    |==========|
//	ld                     |========|
//	path  make cc1        make  ld   make
//
// It follows a lock's holder, or a peer outside the task's own tree, only back to where that sleep
// began: what they did before that delayed nobody here.
#pragma once

#include "causes/common/resolver.h"

// It lasts until the next begins.
struct path_step {
	int64_t start_ns;
	uint32_t task; // its index
	uint8_t cause, state;
};

struct critical_path {
	ARRAY(struct path_step) steps; // in time order; they tile the span
	int64_t end_ns;
};

static inline int64_t path_step_ns(const struct critical_path *path, const struct path_step *step)
{
	return (step + 1 < path->steps.items + path->steps.count ? step[1].start_ns
								 : path->end_ns) -
	       step->start_ns;
}

// Before the first event.
void critical_path_prepare(struct facts *facts);

// After the last: the task that the filter names, or else the subject. NULL if there is none.
const struct task *critical_path_root(struct facts *facts);

// The caller frees the steps, after a failure too.
struct error *critical_path_find(struct facts *facts, const struct task *root,
				 struct critical_path *path) MUST_USE;
