// Divides all of each task's time among stacks, as one event.
//
// Time on a CPU is known exactly, and samples tell where it went: each takes what its task has run
// since the one before. Time off a CPU goes to the stack with which the task left, and ends in a
// frame for its cause. After that come the culprit, and its stack if it woke the task:
//
//   app    |..s....s..|asleep....|wait|..s..|     s: a sample
//   main;work                                     the run up to each sample
//   main;read;[peer];waker: db;waker: write
//   main;read;[task];behind: hog
//   [running]                                     after the last sample
#pragma once

#include "facts/samples/deferred.h"
#include "facts/samples/roles.h"

// Starts zeroed but for what it borrows.
struct wall_clock {
	struct model *model;
	struct symbolizer *symbolizer;
	struct deferred_stacks *out;
	struct place_roles *roles;

	ARRAY(struct task_clock) by_task;
	ARRAY(uint32_t) waker_places; // by place: the one that stands for it in a waker, or 0
	frame_list frames;
	struct buffer name;
};

void wall_clock_deinit(struct wall_clock *self);

// These three are called before the model applies the event. A stack may be empty.
void wall_clock_sample(struct wall_clock *self, struct observation seen);
void wall_clock_leave(struct wall_clock *self, const struct task *task, struct place_list stack,
		      uint64_t cookie);
void wall_clock_wake(struct wall_clock *self, const struct task *task,
		     struct place_list waker_stack);

void wall_clock_add_run(struct wall_clock *self, const struct interval *interval);
void wall_clock_add_time_off(struct wall_clock *self, const struct interval *interval,
			     const struct time_off_part *part);
void wall_clock_finish(struct wall_clock *self);
