// What is known at one event, kept so that a later event can tell how the time between the two was
// spent, and whether lost events may have come between them.
#pragma once

#include "model/model.h"

// Where the recorder has lost events so far. The model's gaps will not do: they include missing
// switches, which hide no other event.
struct losses {
	const struct model *model;
	uint64_t count; // of EV_LOST events, which this numbers
	uint64_t everywhere; // the number of the latest that named no CPU
	ARRAY(uint64_t) by_cpu; // the number of the latest on each
	ARRAY(int32_t) open; // CPUs whose gap was not yet seen to end
	ARRAY(bool) is_open; // by CPU: whether it is among those
	int64_t end_ns; // of the latest gap that has ended
};

// Adds an observer to the model, so `losses` must not move.
void losses_init(struct losses *losses, struct model *model);
void losses_deinit(struct losses *losses);

struct moment {
	const struct task *task; // NULL if unknown
	int64_t time_ns;
	int64_t since_ns; // of the task's state
	int64_t wait_ns, asleep_ns, blocked_ns, unknown_ns; // the task's totals so far
	uint64_t losses; // their count so far
	int32_t cpu;
	uint8_t state;
	bool adds_up; // the totals are complete
};

// The moment of the present event, which `task` wrote.
static inline void moment_take(struct moment *moment, const struct losses *losses,
			       const struct task *task, int32_t cpu)
{
	if (UNLIKELY(!task)) {
		*moment = (struct moment){NULL, losses->model->now_ns, .losses = losses->count,
					  .cpu = cpu};
		return;
	}
	moment->task = task;
	moment->time_ns = losses->model->now_ns;
	moment->losses = losses->count;
	moment->cpu = cpu;
	moment->since_ns = task->since_ns;
	moment->wait_ns = task->spent_ns[TASK_WAITING];
	moment->asleep_ns = task->spent_ns[TASK_ASLEEP];
	moment->blocked_ns = task->spent_ns[TASK_BLOCKED];
	moment->unknown_ns = task->spent_ns[TASK_UNKNOWN];
	moment->state = (uint8_t)task->state;
	// The task is running, whatever the model thinks. The model will drop a wait that began
	// before it first saw the task run.
	moment->adds_up = task->state == TASK_RUNNING || task->state == TASK_UNSEEN ||
			  (task->state == TASK_WAITING && task->first_state);
}

// The same for a task that did not write the present event, and may be in any state.
void moment_take_off_cpu(struct moment *moment, const struct losses *losses,
			 const struct task *task, int32_t cpu);

// Whether both are one task's, and no switch or wake touched it between them.
static inline bool moments_stay(const struct moment *from, const struct moment *to)
{
	return from->task && from->task == to->task && from->state == to->state &&
	       from->since_ns == to->since_ns;
}

// Time off a CPU between two moments; all UNKNOWN unless both are one task's and its states are
// known throughout. It means nothing in a trace without switches.
struct time_off {
	int64_t wait_ns, asleep_ns, blocked_ns;
};

static inline struct time_off moments_time_off(const struct moment *from, const struct moment *to)
{
	struct time_off off = {to->wait_ns - from->wait_ns, to->asleep_ns - from->asleep_ns,
			       to->blocked_ns - from->blocked_ns};

	if (moments_stay(from, to))
		return (struct time_off){0};
	if (from->task != to->task || !from->adds_up || !to->adds_up ||
	    from->unknown_ns != to->unknown_ns ||
	    (off.wait_ns | off.asleep_ns | off.blocked_ns) < 0 ||
	    add_saturating(off.wait_ns, add_saturating(off.asleep_ns, off.blocked_ns)) >
		    to->time_ns - from->time_ns)
		return (struct time_off){UNKNOWN, UNKNOWN, UNKNOWN};
	return off;
}

// Whether events were lost on the CPU of `from` since then.
bool losses_on_cpu(const struct losses *losses, const struct moment *from);

// Whether a gap on any CPU overlaps the time since `from`.
bool losses_anywhere(struct losses *losses, const struct moment *from);

// Whether lost events may hide something that a thread did between `from` and the present moment.
// Only a thread that provably kept its CPU is safe from the gaps of the other CPUs.
bool losses_touch_thread(struct losses *losses, const struct moment *from, const struct moment *to);
