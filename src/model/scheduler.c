// The scheduler's state machine: switches and wakes become each task's intervals and each CPU's
// spans. docs/definitions.md has the rules as a table.
//
// It assumes events in time order, and a trace that is whole. Whatever contradicts the present
// state goes to gaps.c, which makes the time in doubt unknown. exec.c and suspend.c have the two
// cases in which a whole trace seems to contradict itself.
//
// A task keeps only its state and when that began, and a CPU only who runs and since when. An event
// that changes one reports the stretch that ends, so nothing is stored for each event:
//
//	ms	event			reported
//	0	switch idle -> A
//	2	switch A (S) -> B	A ran from 0 to 2
//	5	B wakes A		A slept from 2 to 5, and its waker is B
//	6	switch B (R) -> A	B ran from 2 to 6, and now waits; A waited from 5 to 6
//
// The kernel writes sched_waking before it knows whether the task has left its CPU. So the wake of
// a running task is pending: a sched_wakeup while it still runs shows that it never left, and one
// after its switch-out shows that it has waited since then, and never slept.
#include "model/scheduler.h"

#include "base/limits.h"
#include "model/lineage.h"
#include "model/states.h"
#include "trace/usual_args.h"

static ALWAYS_INLINE void start_wait(struct model *model, struct task *task, int64_t at_ns,
				     int32_t cpu, bool after_preemption)
{
	enter_state(task, TASK_WAITING, at_ns);
	task->cpu = cpu;
	task->queued_ns = at_ns;
	task->wait_after_preemption = after_preemption;
	task->wait_uncertain = task->wake_pending = task->wake_in_flight = task->woken_twice =
		false;
	if (after_preemption)
		task->waker = (struct waker){0};
	report_queue(model, task, QUEUE_ENTERED);
}

static bool is_sleeping(const struct task *task)
{
	return task->state == TASK_ASLEEP || task->state == TASK_BLOCKED;
}

// The wake came while the task still ran, so it never slept: it has waited since it left the CPU.
static void confirm_pending_wake(struct model *model, struct task *task)
{
	start_wait(model, task, task->since_ns, task->last_cpu, false);
}

// On PREEMPT_RT a softirq can be preempted, or block on a lock, and goes on when its task does.
// Otherwise the exit of the interrupt is missing.
static RARE void leave_in_interrupt(struct model *model, struct cpu *cpu, struct task *task,
				    enum leave_state leave)
{
	task->in_softirq = cpu->interrupt & EVENT_SOFTIRQ && !task_is_idle(task) &&
			   (leave == LEAVE_PREEMPTED || leave == LEAVE_BLOCKED) &&
			   trace_has(model->trace, KIND(EV_SOFTIRQ_EXIT));
	cpu->interrupt = 0;
}

static ALWAYS_INLINE void switch_out(struct model *model, struct cpu *cpu, struct task *task,
				     enum leave_state leave, const struct task *next)
{
	if (UNLIKELY(cpu->running != task))
		cpu_adopt(model, cpu, task);
	end_slice(model, cpu, model->now_ns,
		  (struct slice_end){.switched_out = true, .leave = leave, .next = next});
	if (UNLIKELY(cpu->interrupt))
		leave_in_interrupt(model, cpu, task, leave);
	if (task_is_idle(task)) {
		cpu->idle_until_ns = model->now_ns;
		return;
	}
	if (UNLIKELY(!runs_on(task, cpu))) {
		trace_count(model->trace, ANOMALY_CLOCK_SKEW, 1);
		return;
	}
	task->leave = (uint8_t)leave;
	if (leave == LEAVE_PREEMPTED) {
		start_wait(model, task, model->now_ns, cpu->number, true);
		return;
	}
	task->exited |= leave == LEAVE_DEAD;
	enter_state(task,
		    leave == LEAVE_DEAD      ? TASK_GONE
		    : leave == LEAVE_BLOCKED ? TASK_BLOCKED
		    : leave == LEAVE_UNKNOWN ? TASK_UNKNOWN
					     : TASK_ASLEEP,
		    model->now_ns);
	if (!task->wake_pending)
		task->waker = (struct waker){0};
}

static ALWAYS_INLINE void switch_in(struct model *model, struct cpu *cpu, struct task *task)
{
	cpu->running = task;
	cpu->switched_in = true;
	if (task_is_idle(task))
		return;
	if (is_sleeping(task) && task->wake_pending)
		confirm_pending_wake(model, task);
	if (LIKELY(task->state == TASK_WAITING)) {
		end_wait(model, task, cpu->number, model->now_ns, false);
	} else if (task->state == TASK_RUNNING) {
		cpu_of_running(model, task)->overtaken_ns = model->now_ns;
	} else if (task->state < TASK_STATE_COUNT) {
		trace_count(model->trace, ANOMALY_MISSING_WAKEUP, is_sleeping(task));
		end_rest(model, task, task->state, model->now_ns, false);
	}
	if (UNLIKELY(task->in_softirq)) {
		task->in_softirq = false;
		// It cannot migrate, and a gap may hide its exit.
		if (task->last_cpu == cpu->number && cpu->gap_end_ns < task->queued_ns)
			cpu->interrupt = EVENT_SOFTIRQ;
	}
	cpu->migrated = task->last_cpu != NO_ID && task->last_cpu != cpu->number;
	enter_state(task, TASK_RUNNING, model->now_ns);
	task->cpu = task->last_cpu = cpu->number;
	task->wake_pending = false;
	task->leave = LEAVE_UNKNOWN;
}

// The task that a switch-in or a wake names. One that has died cannot run again, so this is a new
// task whose fork was not recorded.
static inline struct task *living_task(struct model *model, int32_t tid)
{
	struct task *task = task_set_get(&model->tasks, tid);

	return UNLIKELY(task->state == TASK_GONE) ? task_set_add(&model->tasks, tid) : task;
}

// The two halves of a switch, for a trace that does not see all of a CPU's tasks.
static void switch_out_only(struct model *model, struct cpu *cpu, struct task *task,
			    enum leave_state leave, const struct task *next, bool hides_switches)
{
	if (!(cpu = cpu_for_task(model, cpu, task)))
		return;
	switch_out(model, cpu, task, leave, next);
	cpu_unwatch(model, cpu, hides_switches);
}

static void switch_in_only(struct model *model, struct cpu *cpu, struct task *task)
{
	if (!(cpu = cpu_for_task(model, cpu, task)))
		return;
	if (cpu->running)
		cpu_miss_switch(model, cpu);
	end_span(model, cpu, NULL, model->now_ns, false);
	switch_in(model, cpu, task);
	cpu->last_ns = model->now_ns;
}

static NEVER_INLINE void switch_partly_seen(struct model *model, struct cpu *cpu, struct task *prev,
					    struct task *next, enum leave_state leave)
{
	bool chosen_only = model->trace->scope == SCOPE_TASKS;

	prev->recorded = true;
	if (model->trace->has_half_switches) {
		prev->leave = (uint8_t)leave; // for the EV_SWITCH_OUT that follows
	} else if (cpu && next->recorded && !task_is_idle(next)) {
		switch_out(model, cpu, prev, leave, next);
		switch_in(model, cpu, next);
	} else {
		switch_out_only(model, cpu, prev, leave, next, chosen_only);
		if (!cpu && (next->recorded || !chosen_only))
			switch_in_only(model, NULL, next);
	}
}

static ALWAYS_INLINE void learn_prio(struct task *task, const struct event *ev,
				     const struct arg *arg)
{
	int64_t prio = arg_int(arg, ev);

	if (prio != UNKNOWN)
		task->prio = prio;
}

// A tid is left out by a switch record of an exiting thread, and by a CPU's first switch in
// Perfetto's compact form.
static RARE void switch_with_one_task(struct model *model, const struct event *ev,
				      struct task *prev)
{
	int32_t next_tid = event_id(ev, SWITCH_NEXT_TID);

	if (prev) {
		switch_out_only(model, model->cpu, prev, event_leave_state(ev), NULL, false);
	} else if (next_tid != NO_ID) {
		struct task *next = living_task(model, next_tid);

		task_learn_name(&model->tasks, next, ev, ev->type->args, SWITCH_NEXT_NAME);
		learn_prio(next, ev, &ev->type->args[SWITCH_NEXT_PRIO]);
		switch_in_only(model, model->cpu, next);
	}
}

static ALWAYS_INLINE void apply_switch(struct model *model, const struct event *ev,
				       const struct arg *args)
{
	struct cpu *cpu = model->cpu;
	int32_t prev_tid = arg_id(&args[SWITCH_PREV_TID], ev);
	int32_t next_tid = arg_id(&args[SWITCH_NEXT_TID], ev);
	struct task *prev = cpu ? cpu->running : NULL;

	if (UNLIKELY(!prev || prev->tid != prev_tid) && prev_tid != NO_ID &&
	    !scheduler_follow_exec(model, cpu, prev_tid))
		prev = living_task(model, prev_tid);
	if (UNLIKELY(!prev || next_tid == NO_ID)) {
		switch_with_one_task(model, ev, prev);
		return;
	}

	struct task *next = living_task(model, next_tid);
	enum leave_state leave = arg_leave_state(&args[SWITCH_PREV_STATE], ev);

	task_learn_name(&model->tasks, prev, ev, args, SWITCH_PREV_NAME);
	task_learn_name(&model->tasks, next, ev, args, SWITCH_NEXT_NAME);
	if (UNLIKELY(model->trace->cgroup_paths.count))
		task_learn_cgroup(model, prev, ev);
	learn_prio(prev, ev, &args[SWITCH_PREV_PRIO]);
	learn_prio(next, ev, &args[SWITCH_NEXT_PRIO]);
	if (UNLIKELY(ev->pid != prev->pid) && ev->tid == prev_tid && ev->pid > 0)
		prev->pid = ev->pid;
	if (UNLIKELY(!cpu || cpu->number == NO_ID || model->trace->scope == SCOPE_TASKS ||
		     model->trace->has_half_switches)) {
		switch_partly_seen(model, ev->cpu == NO_ID ? NULL : cpu, prev, next, leave);
		return;
	}
	switch_out(model, cpu, prev, leave, next);
	switch_in(model, cpu, next);
}

void scheduler_switch(void *self, const struct event *ev)
{
	if (ev->type->has_usual_args)
		apply_switch(self, ev, usual_switch_args);
	else
		apply_switch(self, ev, ev->type->args);
}

void scheduler_half_switch(void *self, const struct event *ev)
{
	struct model *model = self;
	struct cpu *cpu = model->cpu;
	struct task *task = model_current(model, ev);

	if (!task || task_is_idle(task))
		return;
	if (ev->kind == EV_SWITCH_IN) {
		task = living_task(model, task->tid);
		switch_in_only(model, cpu, task);
	} else if (task->state != TASK_GONE) {
		bool told = task->leave != LEAVE_UNKNOWN &&
			    (task->state == TASK_RUNNING || task->state == TASK_UNSEEN);

		switch_out_only(model, cpu, task, told ? task->leave : event_leave_state(ev), NULL,
				false);
	}
	task->recorded = true;
}

void scheduler_slice(void *self, const struct event *ev)
{
	struct model *model = self;
	struct cpu *cpu = model->cpu;
	int32_t prev_tid = event_id(ev, SWITCH_PREV_TID), next_tid = event_id(ev, SWITCH_NEXT_TID);

	if (prev_tid == NO_ID)
		return;

	struct task *prev = task_set_get(&model->tasks, prev_tid);
	struct task *next = next_tid == NO_ID ? NULL : task_set_get(&model->tasks, next_tid);
	int64_t start_ns = model->now_ns - MAX(event_int(ev, SWITCH_RAN_NS), 0);

	task_learn_name(&model->tasks, prev, ev, ev->type->args, SWITCH_PREV_NAME);
	if (next)
		task_learn_name(&model->tasks, next, ev, ev->type->args, SWITCH_NEXT_NAME);

	struct interval *run = task_is_idle(prev) ? NULL
						  : begin_report(model, prev, TASK_RUNNING, ev->cpu,
								 start_ns, model->now_ns);

	if (run) {
		run->switched_in = run->switched_out = true;
		run->migrated = prev->last_cpu != NO_ID && prev->last_cpu != ev->cpu;
		run->next = next;
		report_interval(model, run);
	}
	prev->last_cpu = ev->cpu;
	if (cpu)
		hand_over(model, cpu, prev, model->now_ns, true, next);
}

static ALWAYS_INLINE int32_t target_cpu(const struct event *ev, const struct arg *args)
{
	int32_t number = arg_id(&args[WAKE_CPU], ev);

	return number < LIMIT_CPUS ? number : NO_ID;
}

// False if the task is there already.
static inline bool move_queue(struct model *model, struct task *task, int32_t number)
{
	if (number == task->cpu || number == NO_ID)
		return false;
	task->wait_uncertain = queue_is_uncertain(model, task, number);
	task->cpu = number;
	task->queued_ns = model->now_ns;
	return true;
}

// sched_waking names the CPU that the task last ran on, and sched_wakeup the one chosen.
static ALWAYS_INLINE void complete_wake(struct model *model, struct task *task, int32_t number)
{
	task->wake_in_flight &= !task->woken_twice;
	if (move_queue(model, task, number) || task->wake_in_flight)
		report_queue(model, task, task->wake_in_flight ? QUEUE_ARRIVED : QUEUE_MOVED);
	task->wake_in_flight = false;
}

static ALWAYS_INLINE struct waker waker_of(struct model *model, const struct cpu *cpu,
					   const struct event *ev)
{
	unsigned context = (ev->flags | (cpu ? cpu->interrupt : 0U));

	return (struct waker){
		.task = model_current(model, ev),
		.cpu = ev->cpu,
		.interrupt = (uint8_t)(context & EVENT_HARDIRQ ? EVENT_HARDIRQ
							       : context & EVENT_SOFTIRQ),
		.known = true,
	};
}

static ALWAYS_INLINE void apply_wake(struct model *model, const struct event *ev,
				     const struct arg *args)
{
	struct cpu *cpu = model->cpu;
	int32_t tid = arg_id(&args[TASK_TID], ev);

	if (UNLIKELY(tid <= 0))
		return;

	struct task *task = living_task(model, tid);

	task_learn_name(&model->tasks, task, ev, args, TASK_NAME);
	// Nothing more will be heard of a task that was not chosen for recording.
	if (UNLIKELY(model->trace->scope == SCOPE_TASKS) && !task->recorded)
		return;
	if (task->state == TASK_WAITING) {
		if (UNLIKELY(ev->kind == EV_WAKING || !task->wake_in_flight ||
			     model->trace->is_broken))
			wait_meet_second_wake(model, task, ev);
		if (ev->kind != EV_WAKING)
			complete_wake(model, task, target_cpu(ev, args));
	} else if (task->state == TASK_RUNNING) {
		task->wake_pending = ev->kind == EV_WAKING;
		task->waker = waker_of(model, cpu, ev);
	} else if (task->wake_pending && ev->kind != EV_WAKING && is_sleeping(task)) {
		confirm_pending_wake(model, task);
		task->wake_in_flight = true;
		complete_wake(model, task, target_cpu(ev, args));
	} else {
		// Reading it back from the task would stall on the stores.
		struct waker waker = waker_of(model, cpu, ev);

		learn_prio(task, ev, &args[WAKE_PRIO]);
		task->waker = waker;
		if (task->state != TASK_UNSEEN)
			end_rest_by(model, task, task->state, model->now_ns, false, waker);
		start_wait(model, task, model->now_ns, target_cpu(ev, args), false);
		task->wake_in_flight = ev->kind == EV_WAKING;
	}
}

void scheduler_wake(void *self, const struct event *ev)
{
	if (ev->type->has_usual_args)
		apply_wake(self, ev, usual_wake_args);
	else
		apply_wake(self, ev, ev->type->args);
}

void scheduler_migrate(void *self, const struct event *ev)
{
	struct model *model = self;
	struct task *task = task_set_find(&model->tasks, event_id(ev, TASK_TID));

	if (!task || task->state != TASK_WAITING)
		return;
	if (move_queue(model, task, target_cpu(ev, ev->type->args)))
		report_queue(model, task, QUEUE_MOVED);
	else
		task->wait_uncertain |= may_have_left_queue(model, task);
}
