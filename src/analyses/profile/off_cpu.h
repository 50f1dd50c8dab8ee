// Weighs the stack with which a task left its CPU by the time until it ran again. The durations are
// the model's intervals, so they agree with those of `tasks`.
#pragma once

#include "analyses/profile/tally.h"
#include "model/model.h"

// Starts zeroed but for the tally.
struct off_cpu {
	struct profile_tally *tally;
	ARRAY(struct absence) by_task;
	ARRAY(uint8_t) place_roles; // by place
	int64_t switches; // that had a stack
	int64_t unfinished, unfinished_ns; // absences that the trace does not see end
	int64_t uncertain; // absences whose end is in a gap
};

void off_cpu_deinit(struct off_cpu *self);

// At an EV_SWITCH, before the model applies it. The stack is empty if the event has none.
void off_cpu_leave(struct off_cpu *self, const struct task *task, const struct event *ev,
		   struct place_list stack);
void off_cpu_add_interval(struct off_cpu *self, const struct interval *interval);
void off_cpu_finish(struct off_cpu *self);
