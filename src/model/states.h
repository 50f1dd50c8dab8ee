// The steps that the scheduler's rules are made of: ending an interval, a span or a wait, and
// reporting it. For scheduler.c, gaps.c and suspend.c alone.
#pragma once

#include "model/holes.h"

// Accounts for a stretch of a task's time. Returns its interval, for the caller to complete and to
// report; or NULL if nobody observes intervals.
static ALWAYS_INLINE struct interval *begin_report(struct model *model, struct task *task,
						   enum task_state state, int32_t cpu,
						   int64_t start_ns, int64_t end_ns)
{
	accumulate(&task->spent_ns[state], end_ns - start_ns);
	if (!model->intervals)
		return NULL;

	struct interval *interval = offload_add(model->intervals, sizeof(*interval));

	interval->task = task;
	interval->task_index = task->index;
	interval->cpu = cpu;
	interval->start_ns = start_ns;
	interval->end_ns = end_ns;
	interval->prio = task->prio;
	interval->cgroup = task->cgroup;
	memset(&interval->waker, 0, sizeof(*interval) - offsetof(struct interval, waker));
	interval->state = state;
	return interval;
}

static ALWAYS_INLINE void report_interval(const struct model *model,
					  const struct interval *interval)
{
	for (size_t i = 0; i < model->of_intervals.count; i++)
		model->of_intervals.items[i].interval(model->of_intervals.items[i].self, interval);
}

static inline void report_queue(struct model *model, const struct task *task, enum queue_step step)
{
	ARRAY_EACH(observer, model->of_queues)
		observer->queued(observer->self, task, step);
}

// Ends the CPU's present span, which belongs to `task`.
static inline void hand_over(struct model *model, struct cpu *cpu, const struct task *task,
			     int64_t end_ns, bool switched, const struct task *next)
{
	int64_t start_ns = cpu->since_ns;

	cpu->since_ns = end_ns;
	if (!model->of_spans.count || cpu->number == NO_ID || (!switched && start_ns == end_ns))
		return;

	struct cpu_span span = {cpu->number, task, start_ns, end_ns, switched, next};
	ARRAY_EACH(observer, model->of_spans)
		observer->cpu_span(observer->self, &span);
}

static inline void end_span(struct model *model, struct cpu *cpu, const struct task *task,
			    int64_t end_ns, bool switched)
{
	hand_over(model, cpu, task, end_ns, switched, NULL);
}

static inline void enter_state(struct task *task, enum task_state state, int64_t at_ns)
{
	task->first_state = task->state == TASK_UNSEEN;
	task->state = state;
	task->since_ns = at_ns;
}

// Reports the time since the task's last change as `state`, which is neither running nor waiting.
static ALWAYS_INLINE void end_rest_by(struct model *model, struct task *task, enum task_state state,
				      int64_t end_ns, bool open, struct waker waker)
{
	if (end_ns <= task->since_ns)
		return;
	if (UNLIKELY(state == TASK_UNKNOWN))
		holes_add_to_task(model, task, task->since_ns, end_ns, false);

	struct interval *rest =
		begin_report(model, task, state, task->last_cpu, task->since_ns, end_ns);

	if (rest) {
		rest->open = open;
		rest->waker = waker;
		report_interval(model, rest);
	}
	task->since_ns = end_ns;
}

// The same, with the waker that the task has.
static inline void end_rest(struct model *model, struct task *task, enum task_state state,
			    int64_t end_ns, bool open)
{
	end_rest_by(model, task, state, end_ns, open, task->waker);
}

// Whether a gap on that CPU, or on any for NO_ID, has lasted past `since_ns`.
static inline bool gap_since(const struct model *model, int32_t number, int64_t since_ns)
{
	if (LIKELY(model->gap_end_ns <= since_ns && !model->open_gaps))
		return false;

	const struct cpu *cpu = model_cpu(model, number);

	return number == NO_ID ||
	       (cpu && (cpu->gap_end_ns > since_ns || (cpu->unwatched && cpu->lossy)));
}

// Whether a CPU whose events are missing from a broken trace could have pulled a waiting task, and
// run it. That is assumed only at some sign of it: the task turns up on another CPU or never, or is
// woken, or moved to where it was.
bool may_have_left_queue(const struct model *model, const struct task *task);

// The same, at the sign that the task's own CPU has idled meanwhile.
bool queue_has_idled(const struct model *model, const struct task *task);

// For a wake of a task that waits already. Only a sleeping task is woken, so it may have run
// unseen.
void wait_meet_second_wake(struct model *model, struct task *task, const struct event *ev) RARE;

// Whether a task is queued on a CPU that was left out of the recording, or has been silent since
// its hotplug thread ran: perf does not resume when it comes back. The task may have run there
// unseen.
bool queue_is_unrecorded(struct model *model, const struct task *task);

// At the end of the trace. A CPU that was left out of the recording gives no sign of it but this.
bool queue_never_answered(struct model *model, const struct task *task);

// Whether a wait that ends on CPU `number`, or moves there, may already have ended unseen.
static inline bool queue_is_uncertain(struct model *model, const struct task *task, int32_t number)
{
	return task->wait_uncertain || gap_since(model, task->cpu, task->queued_ns) ||
	       (number != task->cpu && queue_is_unrecorded(model, task)) ||
	       (UNLIKELY(model->trace->is_broken) && queue_has_idled(model, task));
}

// Ends a wait on CPU `number`: as a wait, or as unknown time if a gap may hide its true end.
static ALWAYS_INLINE void end_wait(struct model *model, struct task *task, int32_t number,
				   int64_t end_ns, bool open)
{
	bool uncertain = queue_is_uncertain(model, task, number) ||
			 (number != task->cpu && number != NO_ID &&
			  gap_since(model, number, task->queued_ns));

	if (UNLIKELY(uncertain))
		holes_add_to_task(model, task, task->since_ns, end_ns, true);

	struct interval *wait = begin_report(model, task, uncertain ? TASK_UNKNOWN : TASK_WAITING,
					     number, task->since_ns, end_ns);

	if (!wait)
		return;
	wait->open = open;
	wait->migrated = !open & (number != task->last_cpu) & (task->last_cpu != NO_ID);
	wait->after_preemption = task->wait_after_preemption;
	wait->woken_twice = task->woken_twice;
	wait->uncertain_wait = uncertain;
	wait->waker = task->waker;
	report_interval(model, wait);
}

// How a slice ends: by a switch, with the trace, or neither.
struct slice_end {
	const struct task *next;
	enum leave_state leave;
	bool switched_out, open;
};

// Ends the slice of the CPU's running task, and leaves the CPU without one.
static ALWAYS_INLINE void end_slice(struct model *model, struct cpu *cpu, int64_t end_ns,
				    struct slice_end how)
{
	struct task *task = cpu->running;
	struct interval *run = task_is_idle(task)
				       ? NULL
				       : begin_report(model, task, TASK_RUNNING, cpu->number,
						      cpu->since_ns, end_ns);

	if (run) {
		run->open = how.open;
		run->migrated = cpu->migrated;
		run->switched_in = cpu->switched_in;
		run->switched_out = how.switched_out;
		run->leave = how.leave;
		run->next = how.next;
		report_interval(model, run);
	}
	hand_over(model, cpu, task, end_ns, how.switched_out, how.next);
	cpu->running = NULL;
}

// False for a slice that clock skew has left behind: the task has since started on another CPU.
static inline bool runs_on(const struct task *task, const struct cpu *cpu)
{
	return task->state == TASK_RUNNING && task->cpu == cpu->number;
}

static inline struct cpu *cpu_of_running(const struct model *model, const struct task *task)
{
	return task->cpu == NO_ID ? task->private_cpu : model_cpu(model, task->cpu);
}

// Stops following a CPU from the start of its present span. `lossy` is as in `struct cpu`.
void cpu_unwatch(struct model *model, struct cpu *cpu, bool lossy);

// Makes `task` the CPU's running task although its switch-in was not seen.
void cpu_adopt(struct model *model, struct cpu *cpu, struct task *task);

void count_missing_switch(struct model *model, const struct cpu *cpu);

// Handles a switch that contradicts what the CPU was known to run.
void cpu_miss_switch(struct model *model, struct cpu *cpu);

// The event's CPU, or the task's own stand-in if there is none.
struct cpu *cpu_for_task(struct model *model, struct cpu *cpu, struct task *task);
