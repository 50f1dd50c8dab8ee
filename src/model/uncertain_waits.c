// When a waiting task may have run unseen, although its own CPU has no gap.
#include "model/scheduler.h"
#include "model/states.h"

// An idle CPU that has not answered a wakeup for this long is not being recorded.
static const int64_t SILENCE_NS = 10 * NS_PER_MS;

static bool note_silence(struct model *model, struct cpu *cpu)
{
	if (!cpu->found_silent)
		trace_note(model->trace, ANOMALY_SILENT_CPU, 1, "CPU %d", cpu->number);
	return cpu->found_silent = true;
}

bool may_have_left_queue(const struct model *model, const struct task *task)
{
	const struct trace *trace = model->trace;

	return trace->is_broken && (gap_since(model, NO_ID, task->queued_ns) ||
				    (int64_t)model->heard_cpus < trace->machine_cpus);
}

bool queue_has_idled(const struct model *model, const struct task *task)
{
	const struct cpu *cpu = model_cpu(model, task->cpu);

	return cpu && cpu->idle_until_ns > task->queued_ns &&
	       cpu->idle_until_ns - task->queued_ns >= NS_PER_MS &&
	       may_have_left_queue(model, task);
}

// Whether the CPU has long had the chance to run a task that was woken onto it.
static bool has_passed_over(const struct model *model, const struct cpu *cpu,
			    const struct task *task)
{
	if (!cpu || !cpu->running || model->trace->scope == SCOPE_TASKS || task->first_state ||
	    model->now_ns - task->queued_ns < SILENCE_NS)
		return false;
	return task_is_idle(cpu->running) || cpu->idle_until_ns > task->queued_ns ||
	       (cpu->since_ns > task->queued_ns && trace_verdict(model->trace) == HEALTH_DAMAGED);
}

void wait_meet_second_wake(struct model *model, struct task *task, const struct event *ev)
{
	const struct cpu *cpu = model_cpu(model, task->cpu);
	bool is_waking = ev->kind == EV_WAKING;

	if (!is_waking && task->wake_in_flight && model->now_ns - task->since_ns < SILENCE_NS)
		return;

	// A task that is preempted on its way to sleep can be woken, but stays where it is.
	bool stays = task->wait_after_preemption && event_id(ev, WAKE_CPU) == task->cpu;

	if ((model->trace->is_broken && !stays &&
	     (is_waking || trace_has(model->trace, KIND(EV_WAKING)))) ||
	    may_have_left_queue(model, task) || (is_waking && model->trace->recorded_cpus.count)) {
		task->wait_uncertain = true;
	} else if (is_waking && !task->wait_after_preemption) {
		task->woken_twice = true;
		if (task->wait_uncertain || !has_passed_over(model, cpu, task))
			return;
		// Where events are known to be lost, these are among them.
		if (!gap_since(model, NO_ID, task->queued_ns))
			count_missing_switch(model, cpu);
		task->wait_uncertain = true;
	}
}

bool queue_is_unrecorded(struct model *model, const struct task *task)
{
	struct cpu *cpu = model_cpu(model, task->cpu);

	if (task->cpu != NO_ID && !trace_records_cpu(model->trace, task->cpu))
		return true;
	if (model->trace->is_broken && task->cpu != NO_ID && !(cpu && cpu->has_events)) {
		cpu_unwatch(model, scheduler_add_cpu(model, task->cpu), true);
		return true;
	}
	if (may_have_left_queue(model, task))
		return true;
	return cpu && cpu->running && cpu->last_ns < task->queued_ns &&
	       model->now_ns - cpu->last_ns >= SILENCE_NS &&
	       str_starts(cpu->running->name, "cpuhp/") && note_silence(model, cpu);
}

bool queue_never_answered(struct model *model, const struct task *task)
{
	struct cpu *cpu = scheduler_add_cpu(model, task->cpu);
	bool was_busy = cpu->running ? !task_is_idle(cpu->running) : cpu->has_events;

	return !was_busy && cpu->last_ns < task->queued_ns &&
	       model->now_ns - task->queued_ns >= SILENCE_NS && note_silence(model, cpu);
}
