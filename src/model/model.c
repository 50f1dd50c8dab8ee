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
	model->decoded_kinds |= observer->ignores_args ? 0 : observer->kinds;
}

kind_set model_wanted_kinds(const struct model *model)
{
	return own_kinds | model->decoded_kinds;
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
	return tid > 0 ? model_task(model, tid) : NULL;
}

static void learn_pid(struct task *task, const struct event *ev)
{
	if (event_id(ev, TASK_PID) > 0 && !task_is_idle(task))
		task->pid = event_id(ev, TASK_PID);
}

static void on_name(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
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

static void on_fork(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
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

static void on_exit_event(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	struct task *task = task_in_args(model, ev);

	if (!task || task_is_idle(task))
		return;
	task_rename(&model->tasks, task, event_text(ev, TASK_NAME));
	task->exited = true;
}

static void on_exec(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	struct task *task = task_in_args(model, ev);

	if (!task)
		return;
	task_rename(&model->tasks, task,
		    str_head(str_basename(event_text(ev, EXEC_PATH)), COMM_BYTES - 1));
	// A thread that calls exec takes over the tid of its process's leader, which has exited.
	task->exited = false;
}

static void on_interrupt(struct model *model UNUSED, struct cpu *cpu, const struct event *ev)
{
	if (cpu)
		cpu->interrupt = interrupt_after(cpu, ev);
}

static void on_migrate(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	scheduler_migrate(model, ev);
}

static void on_lost(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	scheduler_lose(model, ev->cpu);
}

static model_rule *const rules[EVENT_KIND_COUNT] = {
	[EV_SWITCH] = scheduler_switch,
	[EV_SWITCH_OUT] = scheduler_half_switch,
	[EV_SWITCH_IN] = scheduler_half_switch,
	[EV_SLICE] = scheduler_slice,
	[EV_WAKING] = scheduler_wake,
	[EV_WAKEUP] = scheduler_wake,
	[EV_WAKEUP_NEW] = scheduler_wake,
	[EV_MIGRATE] = on_migrate,
	[EV_LOST] = on_lost,
	[EV_FORK] = on_fork,
	[EV_EXIT] = on_exit_event,
	[EV_EXEC] = on_exec,
	[EV_NAME] = on_name,
	[EV_NAME_HINT] = on_name,
	[EV_IRQ_ENTRY] = on_interrupt,
	[EV_IRQ_EXIT] = on_interrupt,
	[EV_VECTOR_ENTRY] = on_interrupt,
	[EV_VECTOR_EXIT] = on_interrupt,
	[EV_SOFTIRQ_ENTRY] = on_interrupt,
	[EV_SOFTIRQ_EXIT] = on_interrupt,
};

static void ignore(struct model *model UNUSED, struct cpu *cpu UNUSED,
		   const struct event *ev UNUSED)
{
}

static void notify(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	ARRAY_EACH(observer, model->by_kind[ev->kind])
		observer->event(observer->self, ev);
}

static void notify_one(struct model *model, struct cpu *cpu UNUSED, const struct event *ev)
{
	const struct observer *observer = model->by_kind[ev->kind].items;

	observer->event(observer->self, ev);
}

static void notify_and_apply(struct model *model, struct cpu *cpu, const struct event *ev)
{
	notify(model, cpu, ev);
	rules[ev->kind](model, cpu, ev);
}

// An event's kind cannot be predicted, so all that follows from it is settled by one jump.
void model_start(struct model *model, struct trace *trace)
{
	model->trace = trace;
	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		size_t observers = model->by_kind[kind].count;

		if (rules[kind])
			model->handlers[kind] = observers ? notify_and_apply : rules[kind];
		else
			model->handlers[kind] = observers > 1 ? notify
						: observers   ? notify_one
							      : ignore;
	}
}

static void begin(struct model *model, int64_t start_ns)
{
	model->start_ns = start_ns;
	if (model->on_start)
		model->on_start(model->on_start_context, start_ns);
}

// An event that is sideband or untimed, or whose CPU is new, unknown, or comes out of a gap.
static void feed_rare(struct model *model, const struct event *ev)
{
	const kind_set timed_kinds = SWITCH_KINDS | WAKE_KINDS | KIND(EV_MIGRATE);
	struct cpu *cpu = NULL;

	if (event_marks_time(ev)) {
		if (model->start_ns == UNKNOWN)
			begin(model, ev->time_ns);
		model->now_ns = MAX(model->now_ns, ev->time_ns);
		cpu = scheduler_watch(model, ev);
	} else if (ev->cpu >= 0 && !(ev->flags & EVENT_SIDEBAND)) {
		scheduler_add_cpu(model, ev->cpu)->has_events = true;
	}
	// An event without a time can name a task, but cannot start or end anything.
	if (ev->flags & EVENT_UNTIMED && KIND(ev->kind) & timed_kinds)
		notify(model, cpu, ev);
	else
		model->handlers[ev->kind](model, cpu, ev);
	if (cpu)
		cpu->last_ns = model->now_ns;
}

void model_feed(struct model *model, const struct batch *batch)
{
	enum { PREFETCH_EVENTS = 12 };
	const struct event *end = batch->events + batch->count;
	const struct event *upcoming = batch->upcoming ? batch->upcoming : batch->events;

	for (const struct event *ev = batch->events; ev < end; ev++) {
		struct cpu *cpu = model_cpu(model, ev->cpu);

		// Payloads may be in another core's cache. Fetching them here hides that behind the
		// work.
		__builtin_prefetch(upcoming++, 0, 2);
		if (LIKELY(ev + PREFETCH_EVENTS < end)) {
			__builtin_prefetch((const char *)ev[PREFETCH_EVENTS].args + 8);
			__builtin_prefetch((const char *)ev[PREFETCH_EVENTS].args + 56);
		}
		if (UNLIKELY(!cpu || cpu->unwatched ||
			     ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED))) {
			feed_rare(model, ev);
			continue;
		}
		model->now_ns = MAX(model->now_ns, ev->time_ns);
		model->handlers[ev->kind](model, cpu, ev);
		cpu->last_ns = model->now_ns;
	}
}

void model_finish(struct model *model)
{
	if (model->start_ns == UNKNOWN)
		return;
	scheduler_finish(model);
}
