// Who held the CPU while each task waited for it, added up in one pass.
//
// A wait is charged to the tasks that ran on the CPU where it was queued. Time in interrupts and on
// an idle CPU is charged to nobody, and neither is a wait that may have ended unseen. Work for each
// switch and memory for each task are bounded, so a charge is a lower bound for a task that met
// more than CONTENTION_CULPRITS others, or that stood in a queue of more than CONTENTION_QUEUE.
#pragma once

#include "model/filter.h"
#include "model/model.h"

enum { CONTENTION_CULPRITS = 16, CONTENTION_QUEUE = 16 };

struct charge {
	uint32_t culprit; // a task's index
	uint32_t wait; // the latest wait that it was charged for
	int64_t ns, in_wait_ns; // in all, and for that wait
	int64_t doubt_ns; // what it may have had before it got this place
};

struct waiter {
	ARRAY(struct charge) charges;
	bool charges_are_partial; // they may fall short by more than a hundredth of its waits
	int64_t wait_ns; // an open wait included, as in all of these
	int64_t behind_ns; // the part behind any task, charged or not
	int64_t spare_ns; // the part of that during which some CPU had last been seen to go idle
	int64_t moved_ns; // of the waits that ended on another CPU than the task's last

	// The task that took most of its longest wait, and of its open one; or NULL.
	struct blame {
		const struct task *culprit;
		int64_t ns;
	} longest, open;

	// The rest is the accounting's own.
	const struct task *task;
	int64_t longest_ns, in_wait_behind_ns, in_wait_spare_ns;
	struct clocks {
		int64_t time_ns, interrupt_ns, idle_ns;
	} settled;
	uint32_t wait, place;
	int32_t cpu; // whose queue holds it, or NO_ID
	bool charged; // in the present wait
	bool sorted;
};

// One CPU, within the filter's window.
struct cpu_use {
	int64_t busy_ns, idle_ns, switches;
	int64_t wait_ns; // of the waits that it ended
};

struct contention;

// Observes the model. With `only`, a task of an earlier pass, it accounts for that task alone, and
// then exactly.
struct contention *contention_create(struct model *model, const struct filter *filter,
				     const struct task *only);
void contention_destroy(struct contention *self);
DEFINE_SCOPED(contention)

// After the last event. NULL if the task never waited; its charges are sorted, largest first.
const struct waiter *contention_of(struct contention *self, const struct task *task);
struct cpu_use contention_cpu(const struct contention *self, int32_t number);

// Whether the trace leaves open on which CPU's queue a wakeup put the task.
static inline bool queue_was_not_recorded(const struct trace *trace, const struct interval *wait)
{
	return !wait->after_preemption && !trace_has(trace, KIND(EV_WAKEUP) | KIND(EV_MIGRATE));
}

// Whether two tasks, perhaps of different passes, are the same.
static inline bool task_is_same(const struct task *a, const struct task *b)
{
	return a->tid == b->tid && a->life == b->life;
}

// Whether the trace could show that a CPU was idle while a task waited for another.
static inline bool trace_shows_idle_cpus(const struct model *model)
{
	return model->trace->scope != SCOPE_TASKS && model_cpu_count(model) > 1;
}
