// Where the trace does not say: before a CPU's first event, across lost events, and at the end.
#include "base/units.h"
#include "model/scheduler.h"
#include "model/states.h"

static struct cpu *cpu_create(struct model *model, int32_t number)
{
	struct cpu *cpu = ARENA_NEW(&model->tasks.arena, struct cpu);

	cpu->number = number;
	cpu->unwatched = true;
	cpu->since_ns = cpu->last_ns = cpu->gap_start_ns = cpu->gap_end_ns = UNKNOWN;
	cpu->idle_until_ns = cpu->doubted_from_ns = cpu->doubted_to_ns = UNKNOWN;
	return cpu;
}

struct cpu *scheduler_add_cpu(struct model *model, int32_t number)
{
	struct cpu **slot = &ARRAY_AT(model->cpus, number);

	if (!*slot)
		*slot = cpu_create(model, number);
	return *slot;
}

static void resume(struct model *model, struct cpu *cpu)
{
	if (!cpu->unwatched)
		return;
	if (cpu->since_ns == UNKNOWN && model->trace->is_broken)
		cpu_unwatch(model, cpu, true);
	if (cpu->since_ns == UNKNOWN)
		cpu->since_ns = model->start_ns;
	cpu->gap_start_ns = cpu->since_ns;
	end_span(model, cpu, NULL, model->now_ns, false);
	if (cpu->lossy) {
		cpu->gap_end_ns = model->gap_end_ns = model->now_ns;
		model->open_gaps--;
		holes_add_to_cpu(model, cpu->number, cpu->gap_start_ns, model->now_ns);
	}
	cpu->last_ns = model->now_ns;
	cpu->unwatched = false;
	model->heard_cpus += !cpu->has_events && cpu->number != NO_ID;
	cpu->has_events = true;
}

struct cpu *cpu_for_task(struct model *model, struct cpu *cpu, struct task *task)
{
	if (!cpu && task_is_idle(task))
		return NULL;
	if (!cpu && !task->private_cpu)
		task->private_cpu = cpu_create(model, NO_ID);
	cpu = cpu ? cpu : task->private_cpu;
	resume(model, cpu);
	return cpu;
}

struct cpu *scheduler_watch(struct model *model, const struct event *ev)
{
	if (ev->cpu >= 0) {
		struct cpu *cpu = scheduler_add_cpu(model, ev->cpu);

		resume(model, cpu);
		return cpu;
	}
	if (ev->tid <= 0 || !model->trace->has_half_switches)
		return NULL;
	return cpu_for_task(model, NULL, task_set_get(&model->tasks, ev->tid));
}

void cpu_unwatch(struct model *model, struct cpu *cpu, bool lossy)
{
	lossy &= cpu->number != NO_ID;
	if (cpu->unwatched && cpu->lossy)
		return;
	cpu->unwatched = true;
	cpu->lossy = lossy;
	cpu->interrupt = 0;
	model->open_gaps += lossy;
}

// The running task ran until the CPU's last event, and nothing is known of it afterwards.
static void cut_slice(struct model *model, struct cpu *cpu, bool open)
{
	struct task *task = cpu->running;

	if (!task)
		return;

	int64_t end_ns = MAX(cpu->last_ns, cpu->since_ns);

	if (task_is_idle(task) || runs_on(task, cpu)) {
		end_slice(model, cpu, end_ns, (struct slice_end){.open = open});
		if (!task_is_idle(task))
			enter_state(task, open ? TASK_GONE : TASK_UNKNOWN, end_ns);
		task->wake_pending = false;
		task->waker = (struct waker){0};
		return;
	}

	// What looked like clock skew was a missing switch-out: by then the task had left.
	int64_t left_ns = MIN(end_ns, cpu->overtaken_ns);

	end_slice(model, cpu, left_ns, (struct slice_end){0});
	if (left_ns == cpu->overtaken_ns)
		return;
	holes_add_to_task(model, task, left_ns, cpu->overtaken_ns, false);

	const struct interval *unseen =
		begin_report(model, task, TASK_UNKNOWN, cpu->number, left_ns, cpu->overtaken_ns);

	if (unseen)
		report_interval(model, unseen);
}

static void report_gap(struct model *model, int32_t number)
{
	ARRAY_EACH(observer, model->of_gaps)
		observer->gap(observer->self, number);
}

static void open_gap(struct model *model, struct cpu *cpu)
{
	cut_slice(model, cpu, false);
	cpu_unwatch(model, cpu, true);
}

// Ends what is known of the tasks that are off the CPUs.
static void forget_states(struct model *model)
{
	ARRAY_EACH(each, model->tasks.all) {
		struct task *task = *each;

		if (task->state == TASK_WAITING) {
			task->wait_uncertain = true;
			end_wait(model, task, task->cpu, model->now_ns, false);
		} else if ((task->state == TASK_ASLEEP || task->state == TASK_BLOCKED) &&
			   !task->exited) {
			end_rest(model, task, task->state, model->now_ns, false);
		} else {
			continue;
		}
		enter_state(task, TASK_UNKNOWN, model->now_ns);
		task->wake_pending = false;
		task->waker = (struct waker){0};
	}
}

void scheduler_lose(struct model *model, int32_t number)
{
	if (number != NO_ID) {
		open_gap(model, scheduler_add_cpu(model, number));
	} else {
		ARRAY_EACH(cpu, model->cpus)
			if (*cpu)
				open_gap(model, *cpu);
		model->gap_end_ns = model->now_ns;
		forget_states(model);
	}
	report_gap(model, number);
}

void count_missing_switch(struct model *model, const struct cpu *cpu)
{
	if (model->trace->anomalies[ANOMALY_MISSING_SWITCH].count || cpu->number == NO_ID)
		trace_count(model->trace, ANOMALY_MISSING_SWITCH, 1);
	else
		trace_note(model->trace, ANOMALY_MISSING_SWITCH, 1, "on CPU %d, before %s s",
			   cpu->number, format_time(model->now_ns).text);
}

// The running task left unseen, so it did not write the events that were in doubt.
static void end_unseen(struct model *model, struct cpu *cpu)
{
	count_missing_switch(model, cpu);
	if (cpu->doubted_to_ns == cpu->last_ns && cpu->doubted_from_ns >= cpu->since_ns &&
	    (task_is_idle(cpu->running) || runs_on(cpu->running, cpu)))
		cpu->last_ns = cpu->doubted_from_ns;
	open_gap(model, cpu);
	if (cpu->number != NO_ID)
		report_gap(model, cpu->number);
}

void cpu_miss_switch(struct model *model, struct cpu *cpu)
{
	end_unseen(model, cpu);
	resume(model, cpu);
}

// The task whose own event this is, if that proves it to be on the CPU. Tid 0 proves little: a PID
// namespace gives it to every task outside. A tid that no switch has named may be a namespace's,
// and a thread that calls exec takes its leader's.
static struct task *proven_writer(struct model *model, const struct cpu *cpu,
				  const struct event *ev)
{
	// sched_switch is written a moment before the switch, and its task can still write these.
	const kind_set late_kinds = KIND(EV_OTHER) | KIND(EV_SAMPLE) | KIND(EV_LOCK_BEGIN) |
				    KIND(EV_LOCK_END) | KIND(EV_FUNCTION_ENTRY) |
				    KIND(EV_FUNCTION_EXIT) | KIND(EV_MARKER);
	const int64_t switching_ns = 2 * NS_PER_MS;
	struct task *task = task_set_find(&model->tasks, ev->tid);
	enum event_kind kind = ev->type->kind; // the same, whatever the reader was asked to decode

	if (!ev->tid)
		return kind == EV_CPU_IDLE ? model_task(model, 0) : NULL;
	if (!task || task->exited || kind == EV_EXEC || task->state == TASK_RUNNING ||
	    task->state >= TASK_STATE_COUNT)
		return NULL;
	if (task->last_cpu == cpu->number && model->now_ns - cpu->since_ns < switching_ns &&
	    (KIND(kind) & late_kinds ||
	     (KIND(ev->kind) & WAKE_KINDS && event_id(ev, TASK_TID) == ev->tid)))
		return NULL;
	return task;
}

static void follow_stranger(struct model *model, struct cpu *cpu, const struct event *ev)
{
	if (ev->type->kind == EV_SYSCALL_EXIT && scheduler_follow_exec(model, cpu, ev->tid))
		return;
	if (ev->type->kind == EV_SWITCH || model->trace->scope == SCOPE_TASKS ||
	    model->trace->has_half_switches)
		return;

	struct task *task = proven_writer(model, cpu, ev);

	if (task) {
		cpu_adopt(model, cpu, task);
		return;
	}
	if (cpu->doubted_to_ns != cpu->last_ns || cpu->doubted_from_ns < cpu->since_ns)
		cpu->doubted_from_ns = cpu->last_ns;
	cpu->doubted_to_ns = model->now_ns;
}

bool scheduler_meet_stranger(struct model *model, struct cpu *cpu, const struct event *ev)
{
	if (ev->kind == EV_SWITCH && cpu->switched_in && cpu->since_ns == ev->time_ns &&
	    event_id(ev, SWITCH_NEXT_TID) == cpu->running->tid) {
		trace_count(model->trace, ANOMALY_DUPLICATE, 1);
		return false;
	}
	follow_stranger(model, cpu, ev);
	return true;
}

// Ends whatever a task was thought to be doing when it turns out to have been running since
// `start_ns`. Returns when its run can begin without overlapping what was already reported.
static int64_t end_mistaken_state(struct model *model, const struct cpu *cpu, struct task *task,
				  int64_t start_ns)
{
	// A wake that came while it ran unseen began no wait.
	if (task->state == TASK_UNSEEN ||
	    (task->state == TASK_WAITING && task->first_state && task->since_ns >= start_ns))
		return start_ns;
	start_ns = MAX(start_ns, task->since_ns);
	if (task->state == TASK_WAITING && cpu->lossy) {
		task->wait_uncertain = true;
		end_wait(model, task, cpu->number, start_ns, false);
		return start_ns;
	}
	if (task->state == TASK_ASLEEP || task->state == TASK_BLOCKED)
		end_rest(model, task, task->state, MIN(cpu->gap_start_ns, start_ns), false);
	end_rest(model, task, TASK_UNKNOWN, start_ns, false);
	return start_ns;
}

void cpu_adopt(struct model *model, struct cpu *cpu, struct task *task)
{
	if (cpu->running)
		cpu_miss_switch(model, cpu);
	if (task->state == TASK_RUNNING)
		end_unseen(model, cpu_of_running(model, task));
	if (!task_is_idle(task)) {
		end_span(model, cpu, NULL, end_mistaken_state(model, cpu, task, cpu->since_ns),
			 false);
		enter_state(task, TASK_RUNNING, cpu->since_ns);
		task->cpu = task->last_cpu = cpu->number;
		task->wake_pending = false;
	}
	cpu->running = task;
	cpu->switched_in = cpu->migrated = false;
}

static void end_life(struct model *model, struct task *task, bool open)
{
	// After its exit, a task's last switch-out is its death, however the state is spelt.
	bool died = task->exited && task->state != TASK_WAITING;

	if (task->state == TASK_WAITING)
		end_wait(model, task, task->cpu, model->now_ns, open);
	else if (task->state < TASK_STATE_COUNT && !died)
		end_rest(model, task, task->state, model->now_ns, open);
	if (task->state != TASK_UNSEEN)
		enter_state(task, TASK_GONE, model->now_ns);
}

void scheduler_retire(struct model *model, struct task *task)
{
	if (task->state == TASK_RUNNING)
		open_gap(model, cpu_of_running(model, task));
	task->wait_uncertain = true;
	end_life(model, task, false);
}

static void end_cpu(struct model *model, struct cpu *cpu)
{
	cut_slice(model, cpu, true);
	if (!cpu->has_events)
		return;
	if (cpu->since_ns == UNKNOWN)
		cpu->since_ns = model->start_ns;
	if ((cpu->unwatched && cpu->lossy) || cpu->found_silent)
		holes_add_to_cpu(model, cpu->number, cpu->since_ns, model->now_ns);
	end_span(model, cpu, NULL, model->now_ns, false);
}

void scheduler_finish(struct model *model)
{
	// Without wake events every sleep ends this way, and the analyses say so once.
	if (!trace_has(model->trace, WAKE_KINDS))
		model->trace->anomalies[ANOMALY_MISSING_WAKEUP].count = 0;
	ARRAY_EACH(task, model->tasks.all)
		if ((*task)->state == TASK_WAITING && (*task)->cpu != NO_ID &&
		    trace_has(model->trace, SWITCH_KINDS))
			(*task)->wait_uncertain |= queue_is_unrecorded(model, *task) ||
						   queue_never_answered(model, *task);
	ARRAY_EACH(cpu, model->cpus)
		if (*cpu)
			end_cpu(model, *cpu);
	ARRAY_EACH(task, model->tasks.all) {
		if ((*task)->private_cpu)
			end_cpu(model, (*task)->private_cpu);
		// Without a switch, a trace cannot tell whether a woken task ever ran.
		(*task)->wait_uncertain |= !trace_has(model->trace, SWITCH_KINDS);
		end_life(model, *task, true);
	}
}
