// The event loop: keeps the clock, tells the observers, and passes each event to its rule.
#include "model/model.h"

#include "model/scheduler.h"

static const kind_set own_kinds = SWITCH_KINDS | WAKE_KINDS | KIND(EV_MIGRATE) | KIND(EV_FORK) |
				  KIND(EV_EXIT) | KIND(EV_EXEC) | KIND(EV_NAME) |
				  KIND(EV_NAME_HINT) | KIND(EV_LOST);

struct model *model_create(void)
{
	struct model *model = NEW(struct model);

	model->start_ns = model->gap_end_ns = UNKNOWN;
	task_set_init(&model->tasks);
	return model;
}

void model_destroy(struct model *model)
{
	if (!model)
		return;
	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
		free(model->by_kind[kind].items);
	free(model->of_intervals.items);
	free(model->of_spans.items);
	free(model->of_queues.items);
	free(model->of_gaps.items);
	free(model->cpus.items);
	task_set_deinit(&model->tasks);
	free(model);
}

void model_observe(struct model *model, const struct observer *observer)
{
	for (size_t kind = 0; observer->event && kind < EVENT_KIND_COUNT; kind++)
		if (observer->kinds & KIND(kind))
			ARRAY_PUSH(model->by_kind[kind], *observer);
	if (observer->interval)
		ARRAY_PUSH(model->of_intervals, *observer);
	if (observer->cpu_span)
		ARRAY_PUSH(model->of_spans, *observer);
	if (observer->queued)
		ARRAY_PUSH(model->of_queues, *observer);
	if (observer->gap)
		ARRAY_PUSH(model->of_gaps, *observer);
	model->observed_kinds |= observer->kinds;
	model->decoded_kinds |= observer->ignores_args ? 0 : observer->kinds;
}

kind_set model_wanted_kinds(const struct model *model)
{
	return own_kinds | model->decoded_kinds;
}

void model_start(struct model *model, struct trace *trace)
{
	model->trace = trace;
}

size_t model_cpu_count(const struct model *model)
{
	size_t count = 0;

	ARRAY_EACH(cpu, model->cpus)
		count += *cpu && (*cpu)->has_events;
	return count;
}

static struct task *task_in_args(struct model *model, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID);

	if (tid == NO_ID && event_int(ev, TASK_TID) == UNKNOWN)
		return model_current(model, ev);
	return tid > 0 ? model_task(model, ev, tid) : NULL;
}

static void learn_pid(struct task *task, const struct event *ev)
{
	if (event_id(ev, TASK_PID) > 0 && !task_is_idle(task))
		task->pid = event_id(ev, TASK_PID);
}

static void on_name(struct model *model, const struct event *ev)
{
	struct task *task = task_in_args(model, ev);

	if (!task)
		return;
	learn_pid(task, ev);
	if (ev->kind == EV_NAME_HINT && task->name_is_firm)
		return;
	task_rename(&model->tasks, task, event_text(ev, TASK_NAME));
	task->name_is_firm &= ev->kind == EV_NAME;
}

static void on_fork(struct model *model, const struct event *ev)
{
	struct task *child = task_in_args(model, ev);
	const struct task *parent = task_set_find(&model->tasks, event_id(ev, FORK_PARENT_TID));

	if (!child || task_is_idle(child))
		return;
	if (child->exited) {
		scheduler_retire(model, child);
		child = task_set_add(&model->tasks, child->tid);
	}
	learn_pid(child, ev);
	child->recorded |= !(ev->flags & EVENT_SIDEBAND) || (parent && parent->recorded);
	task_rename(&model->tasks, child, event_text(ev, TASK_NAME));
	if (!child->name.data && parent && !task_is_idle(parent))
		child->name = parent->name;
}

static void on_exit_event(struct model *model, const struct event *ev)
{
	struct task *task = task_in_args(model, ev);

	if (!task || task_is_idle(task))
		return;
	task_rename(&model->tasks, task, event_text(ev, TASK_NAME));
	task->exited = true;
}

static void on_exec(struct model *model, const struct event *ev)
{
	struct task *task = task_in_args(model, ev);

	if (!task)
		return;
	task_rename(&model->tasks, task,
		    str_head(str_basename(event_text(ev, EXEC_PATH)), COMM_BYTES - 1));
	// A thread that calls exec takes over the tid of its process's leader, which has exited.
	task->exited = false;
}

static inline void apply(struct model *model, struct cpu *cpu, const struct event *ev)
{
	switch (ev->kind) {
	case EV_SWITCH:
		scheduler_switch(model, cpu, ev);
		break;
	case EV_SWITCH_OUT:
	case EV_SWITCH_IN:
		scheduler_half_switch(model, cpu, ev);
		break;
	case EV_SLICE:
		scheduler_slice(model, cpu, ev);
		break;
	case EV_WAKING:
	case EV_WAKEUP:
	case EV_WAKEUP_NEW:
		scheduler_wake(model, cpu, ev);
		break;
	case EV_MIGRATE:
		scheduler_migrate(model, ev);
		break;
	case EV_LOST:
		scheduler_lose(model, ev->cpu);
		break;
	case EV_FORK:
		on_fork(model, ev);
		break;
	case EV_EXIT:
		on_exit_event(model, ev);
		break;
	case EV_EXEC:
		on_exec(model, ev);
		break;
	case EV_NAME:
	case EV_NAME_HINT:
		on_name(model, ev);
		break;
	case EV_IRQ_ENTRY:
	case EV_VECTOR_ENTRY:
	case EV_IRQ_EXIT:
	case EV_VECTOR_EXIT:
	case EV_SOFTIRQ_ENTRY:
	case EV_SOFTIRQ_EXIT:
		if (cpu)
			cpu->interrupt = interrupt_after(cpu, ev);
		break;
	default:
		break;
	}
}

static void begin(struct model *model, int64_t start_ns)
{
	model->start_ns = start_ns;
	if (model->on_start)
		model->on_start(model->on_start_context, start_ns);
}

// Returns the CPU that the event shows to be watched, if any.
static inline struct cpu *advance(struct model *model, const struct event *ev)
{
	if (UNLIKELY(ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED)) && !event_marks_time(ev)) {
		if (ev->cpu >= 0 && !(ev->flags & EVENT_SIDEBAND))
			scheduler_add_cpu(model, ev->cpu)->has_events = true;
		return NULL;
	}
	if (UNLIKELY(model->start_ns == UNKNOWN))
		begin(model, ev->time_ns);
	model->now_ns = MAX(model->now_ns, ev->time_ns);

	struct cpu *cpu = model_cpu(model, ev->cpu);

	return LIKELY(cpu && !cpu->unwatched) ? cpu : scheduler_watch(model, ev);
}

void model_feed(struct model *model, const struct batch *batch)
{
	for (const struct event *ev = batch->events; ev < batch->events + batch->count; ev++) {
		struct cpu *cpu = advance(model, ev);
		kind_set kind = KIND(ev->kind);

		if (model->observed_kinds & kind)
			ARRAY_EACH(observer, model->by_kind[ev->kind])
				observer->event(observer->self, ev);
		// An event without a time can name a task, but cannot start or end anything.
		if (LIKELY(!(ev->flags & EVENT_UNTIMED)) ||
		    !(kind & (SWITCH_KINDS | WAKE_KINDS | KIND(EV_MIGRATE))))
			apply(model, cpu, ev);
		if (LIKELY(cpu))
			cpu->last_ns = model->now_ns;
	}
}

void model_finish(struct model *model)
{
	if (model->start_ns == UNKNOWN)
		return;
	scheduler_finish(model);
}
