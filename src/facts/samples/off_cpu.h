// Weighs the stack with which a task left its CPU by the time until it ran again. The durations are
// the model's intervals, so they agree with those of `tasks`.
#pragma once

#include "facts/samples/deferred.h"
#include "facts/samples/roles.h"

// Starts zeroed but for what it borrows.
struct off_cpu {
	struct deferred_stacks *out;
	struct place_roles *roles;
	ARRAY(struct absence) by_task;
};

void off_cpu_deinit(struct off_cpu *self);

// At an EV_SWITCH, before the model applies it. The stack is empty if the event has none.
void off_cpu_leave(struct off_cpu *self, const struct task *task, const struct event *ev,
		   struct place_list stack, uint64_t cookie);
void off_cpu_add_interval(struct off_cpu *self, const struct interval *interval);
void off_cpu_finish(struct off_cpu *self);
