// The event loop: keeps the clock, tells the observers, and passes each event to its rule.
#include "model/model.h"

#include "model/frequency_markers.h"
#include "model/holes.h"
#include "model/lifecycle.h"
#include "model/prefetch.h"
#include "model/scheduler.h"
#include "model/settings.h"
#include "model/subject.h"

static const kind_set own_kinds = SWITCH_KINDS | WAKE_KINDS | KIND(EV_MIGRATE) | KIND(EV_FORK) |
				  KIND(EV_EXIT) | KIND(EV_EXEC) | KIND(EV_NAME) |
				  KIND(EV_NAME_HINT) | KIND(EV_LOST) | KIND(EV_CGROUP) |
				  KIND(EV_SUSPEND);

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
	free(model->of_event_batches.items);
	free(model->of_queues.items);
	free(model->of_gaps.items);
	free(model->of_suspends.items);
	free(model->of_prefetches.items);
	free(model->of_interval_batches.items);
	free(model->late_starts.items);
	free(model->other_types.items);
	offload_stream_destroy(model->intervals);
	free(model->cpus.items);
	holes_destroy(model->holes);
	task_set_deinit(&model->tasks);
	free(model);
}

void model_observe(struct model *model, const struct observer *observer)
{
	for (size_t kind = 0; observer->event && kind < EVENT_KIND_COUNT; kind++)
		if (observer->kinds & KIND(kind))
			ARRAY_PUSH(model->by_kind[kind], *observer);
	if (observer->events)
		ARRAY_PUSH(model->of_event_batches, *observer);
	if (observer->interval)
		ARRAY_PUSH(model->of_intervals, *observer);
	if (observer->cpu_span)
		ARRAY_PUSH(model->of_spans, *observer);
	if (observer->queued)
		ARRAY_PUSH(model->of_queues, *observer);
	if (observer->gap)
		ARRAY_PUSH(model->of_gaps, *observer);
	if (observer->suspended)
		ARRAY_PUSH(model->of_suspends, *observer);
	if (observer->intervals)
		ARRAY_PUSH(model->of_interval_batches, *observer);
	if (observer->prefetch)
		ARRAY_PUSH(model->of_prefetches, *observer);
	model->decoded_kinds |= observer->ignores_args ? 0 : observer->kinds;
	if (observer->kinds & KIND(EV_CPU_FREQUENCY) && !(observer->kinds & KIND(EV_MARKER)) &&
	    !model->reads_frequency_markers) {
		model->reads_frequency_markers = true;
		frequency_markers_observe(model);
	}
}

void model_start_late(struct model *model, struct late_start start)
{
	ARRAY_PUSH(model->late_starts, start);
}

void model_add_up_runtime(struct model *model)
{
	model->adds_up_runtime = true;
	model->decoded_kinds |= KIND(EV_RUNTIME);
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

struct task *model_task_of_runtime(struct model *model, const struct event *ev)
{
	struct task *running = model->cpu ? model->cpu->running : NULL;
	int32_t tid = event_id(ev, TASK_TID);

	if (tid <= 0 || event_int(ev, STAT_NS) <= 0)
		return NULL;
	return running && running->tid == tid ? running : model_task(model, tid);
}

static NEVER_INLINE void on_runtime(void *self, const struct event *ev)
{
	struct task *task = model_task_of_runtime(self, ev);

	if (task)
		accumulate(&task->accounted_ns, event_int(ev, STAT_NS));
}

// The same without a call, for the usual event: it is about the task that runs.
static ALWAYS_INLINE void on_runtime_inline(struct model *model, const struct cpu *cpu,
					    const struct event *ev)
{
	struct task *task = cpu ? cpu->running : NULL;
	int64_t tid = event_int(ev, TASK_TID), ns = event_int(ev, STAT_NS);

	if (LIKELY(task && task->tid == tid && tid > 0 && ns > 0))
		accumulate(&task->accounted_ns, ns);
	else
		on_runtime(model, ev);
}

static ALWAYS_INLINE void apply_interrupt(void *self, const struct event *ev)
{
	struct cpu *cpu = ((struct model *)self)->cpu;

	if (!cpu)
		return;

	if (!(cpu->interrupt & EVENT_HARDIRQ))
		cpu->irqs = (struct irq_stack){0};
	irq_stack_apply(&cpu->irqs, ev);
	cpu->interrupt = interrupt_with(cpu, &cpu->irqs, ev);
}

static void on_interrupt(void *self, const struct event *ev)
{
	apply_interrupt(self, ev);
}

static void choose_handlers(struct model *model);

static void on_suspend(void *self, const struct event *ev)
{
	struct model *model = self;

	if (suspend_see_step(model, ev) == model->suspend.is_possible)
		return;
	model->suspend.is_possible = !model->suspend.is_possible;
	choose_handlers(model);
}

static void on_lost(void *self, const struct event *ev)
{
	on_suspend(self, ev);
	scheduler_lose(self, ev->cpu);
}

static void (*const rules[EVENT_KIND_COUNT])(void *self, const struct event *ev) = {
	[EV_SWITCH] = scheduler_switch,
	[EV_SWITCH_OUT] = scheduler_half_switch,
	[EV_SWITCH_IN] = scheduler_half_switch,
	[EV_SLICE] = scheduler_slice,
	[EV_WAKING] = scheduler_wake,
	[EV_WAKEUP] = scheduler_wake,
	[EV_WAKEUP_NEW] = scheduler_wake,
	[EV_MIGRATE] = scheduler_migrate,
	[EV_RUNTIME] = on_runtime,
	[EV_LOST] = on_lost,
	[EV_SUSPEND] = on_suspend,
	[EV_FORK] = lifecycle_fork,
	[EV_EXIT] = lifecycle_exit,
	[EV_EXEC] = lifecycle_exec,
	[EV_CGROUP] = lifecycle_cgroup,
	[EV_NAME] = lifecycle_name,
	[EV_NAME_HINT] = lifecycle_name,
	[EV_IRQ_ENTRY] = on_interrupt,
	[EV_IRQ_EXIT] = on_interrupt,
	[EV_VECTOR_ENTRY] = on_interrupt,
	[EV_VECTOR_EXIT] = on_interrupt,
	[EV_SOFTIRQ_ENTRY] = on_interrupt,
	[EV_SOFTIRQ_EXIT] = on_interrupt,
};

static inline void notify(void *self, const struct event *ev)
{
	ARRAY_EACH(observer, ((struct model *)self)->by_kind[ev->kind])
		observer->event(observer->self, ev);
}

static void notify_and_apply(void *self, const struct event *ev)
{
	notify(self, ev);
	rules[ev->kind](self, ev);
}

// The same for an interrupt that has one observer. They may be half of a trace.
static inline void notify_one_of_interrupt(void *self, const struct event *ev)
{
	const struct observer *observer = ((struct model *)self)->by_kind[ev->kind].items;

	observer->event(observer->self, ev);
	apply_interrupt(self, ev);
}

enum { TYPE_IGNORED = 1, TYPE_WANTED };

static NEVER_INLINE void notify_if_wanted(struct model *model, const struct event *ev)
{
	uint8_t *verdict = &ARRAY_AT(model->other_types, ev->type->id);

	if (!*verdict) {
		*verdict = TYPE_IGNORED;
		ARRAY_EACH(observer, model->by_kind[EV_OTHER])
			if (!observer->wants_type || observer->wants_type(observer->self, ev->type))
				*verdict = TYPE_WANTED;
	}
	if (*verdict == TYPE_WANTED)
		notify(model, ev);
}

static inline void notify_of_other(void *self, const struct event *ev)
{
	struct model *model = self;
	uint32_t id = ev->type->id;

	if (id >= model->other_types.count || model->other_types.items[id] != TYPE_IGNORED)
		notify_if_wanted(model, ev);
}

static void notify_of_intervals(void *self, const struct offload_job *job)
{
	struct interval_batch batch = {job->first, job->end, job->annex};

	batch.has_cold_tasks = batch_has_cold_tasks(&batch);
	ARRAY_EACH(observer, ((const struct model *)self)->of_interval_batches)
		observer->intervals(observer->self, &batch);
}

static struct handler handler_for(struct model *model, size_t kind)
{
	const observer_list *observers = &model->by_kind[kind];

	if (KIND(kind) & INTERRUPT_KINDS && observers->count == 1)
		return (struct handler){notify_one_of_interrupt, model};
	if (rules[kind] && (kind != EV_RUNTIME || model->adds_up_runtime))
		return (struct handler){observers->count ? notify_and_apply : rules[kind], model};
	if (kind == EV_OTHER && observers->count)
		return (struct handler){notify_of_other, model};
	if (observers->count == 1)
		return (struct handler){observers->items->event, observers->items->self};
	return (struct handler){observers->count ? notify : NULL, model};
}

static void handle_in_suspend(void *self, const struct event *ev)
{
	struct handler handler = handler_for(self, ev->kind);

	suspend_see_event(self);
	if (handler.run)
		handler.run(handler.self, ev);
}

// A suspend has handlers of its own, so that no other event pays for the test.
static void choose_handlers(struct model *model)
{
	for (size_t kind = 0; kind < EVENT_KIND_COUNT; kind++)
		model->handlers[kind] = model->suspend.is_possible
						? (struct handler){handle_in_suspend, model}
						: handler_for(model, kind);
}

static void connect_observers(struct model *model)
{
	bool has_batches = model->of_interval_batches.count;

	if (!model->intervals && (has_batches || model->of_intervals.count))
		model->intervals = offload_stream_create(has_batches ? model->offload : NULL,
							 notify_of_intervals, model);
	model->other_types.count = 0;
	choose_handlers(model);
}

void model_start(struct model *model, struct trace *trace)
{
	model->trace = trace;
	connect_observers(model);
}

// A call that the compiler cannot join with its twins.
#define OWN_CALL(call)                                                                             \
	({                                                                                         \
		(call);                                                                            \
		__asm__ volatile("" : : "i"(__LINE__));                                            \
	})

// A virtual machine that guards against Spectre expects each indirect call to go where it went last
// time. So the frequent kinds have a call each, chosen by plain branches, whose patterns it learns.
// Switches and wakes always have a rule.
static ALWAYS_INLINE void handle(struct model *model, struct cpu *cpu, const struct event *ev)
{
	const kind_set pair_kinds = KIND(EV_KVM_ENTRY) | KIND(EV_KVM_EXIT) |
				    KIND(EV_SYSCALL_ENTER) | KIND(EV_SYSCALL_EXIT);
	const struct handler *handler = &model->handlers[ev->kind];

	model->cpu = cpu;
	if (ev->kind == EV_SWITCH)
		OWN_CALL(handler->run(handler->self, ev));
	else if (KIND(ev->kind) & WAKE_KINDS)
		OWN_CALL(handler->run(handler->self, ev));
	else if (handler->run == on_runtime)
		on_runtime_inline(model, cpu, ev);
	else if (!handler->run)
		return;
	else if (handler->run == notify_of_other)
		notify_of_other(model, ev);
	else if (KIND(ev->kind) & pair_kinds)
		OWN_CALL(handler->run(handler->self, ev));
	else if (handler->run == notify_one_of_interrupt)
		notify_one_of_interrupt(model, ev);
	else if (KIND(ev->kind) & INTERRUPT_KINDS)
		OWN_CALL(handler->run(handler->self, ev));
	else
		handler->run(handler->self, ev);
}

static void begin(struct model *model, int64_t start_ns)
{
	model->start_ns = model->now_ns = start_ns;
	if (model->on_start)
		model->on_start(model->on_start_context, start_ns);
}

// An event that is sideband or untimed, or whose CPU is new, unknown, or comes out of a gap.
static NEVER_INLINE void feed_rare(struct model *model, const struct event *ev)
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
	if (ev->cpu >= 0 && !(ev->flags & EVENT_SIDEBAND))
		model_cpu(model, ev->cpu)->events++;
	// An event without a time can name a task, but cannot start or end anything.
	if (ev->flags & EVENT_UNTIMED && KIND(ev->kind) & timed_kinds)
		notify(model, ev);
	else
		handle(model, cpu, ev);
	if (cpu)
		cpu->last_ns = model->now_ns;
}

// Payloads may be in another core's cache. Fetching them ahead hides that behind the work.
static inline void prefetch_args(const struct event *ev)
{
	__builtin_prefetch((const char *)ev->args + 8);
	__builtin_prefetch((const char *)ev->args + 56);
}

static ALWAYS_INLINE void feed_one(struct model *model, const struct event *ev, bool is_regular)
{
	struct cpu *cpu = model_cpu(model, ev->cpu);

	if (UNLIKELY(!cpu || cpu->unwatched ||
		     (!is_regular && ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED)))) {
		feed_rare(model, ev);
		return;
	}
	cpu->events++;
	model->now_ns = is_regular ? ev->time_ns : MAX(model->now_ns, ev->time_ns);
	if (UNLIKELY(cpu->running && ev->tid != cpu->running->tid) && ev->tid >= 0 &&
	    !scheduler_meet_stranger(model, cpu, ev))
		notify(model, ev);
	else
		handle(model, cpu, ev);
	cpu->last_ns = model->now_ns;
}

static void make_late_starts(struct model *model)
{
	size_t kept = 0;

	for (size_t i = 0; i < model->late_starts.count; i++) {
		struct late_start late = model->late_starts.items[i];

		if (LIKELY(!trace_has(model->trace, late.kinds) &&
			   !(late.at_stacks && model->trace->has_stacks))) {
			model->late_starts.items[kept++] = late;
			continue;
		}
		late.start(late.self);
		connect_observers(model);
	}
	model->late_starts.count = kept;
}

static NEVER_INLINE void feed_with_lookahead(struct model *model, const struct batch *batch)
{
	struct lookahead ahead = {0};

	for (size_t i = 0; i < batch->count; i++) {
		model_prefetch(model, &ahead, batch, i);
		feed_one(model, &batch->events[i], false);
	}
}

// Apart from its caller, it has the registers to itself.
static NEVER_INLINE void feed_plainly(struct model *model, const struct batch *batch)
{
	enum { PREFETCH_EVENTS = 16 };
	const struct event *ev = batch->events, *end = ev + batch->count;
	const struct event *upcoming = batch->upcoming ? batch->upcoming : ev;

	if (batch->is_regular && batch->count > PREFETCH_EVENTS && ev->time_ns >= model->now_ns) {
		for (; ev < end - PREFETCH_EVENTS; ev++) {
			__builtin_prefetch(upcoming++, 0, 2);
			prefetch_args(ev + PREFETCH_EVENTS);
			feed_one(model, ev, true);
		}
	}
	for (; ev < end; ev++) {
		__builtin_prefetch(upcoming++, 0, 2);
		if (end - ev > PREFETCH_EVENTS)
			prefetch_args(ev + PREFETCH_EVENTS);
		feed_one(model, ev, false);
	}
}

void model_feed(struct model *model, const struct batch *batch)
{
	make_late_starts(model);
	if (model_meets_cold_tasks(model, batch))
		feed_with_lookahead(model, batch);
	else
		feed_plainly(model, batch);
	ARRAY_EACH(observer, model->of_event_batches)
		observer->events(observer->self, batch);
}

// Gives each task the numbers by which it is shown.
static void settle_ids(struct model *model)
{
	const struct pid_namespace *ns = &model->trace->pid_namespace;

	ARRAY_EACH(each, model->tasks.all) {
		struct task *task = *each;

		if (task->ceded_tid)
			task->tid = task->ceded_tid;
		task->pid = pid_namespace_host_pid(ns, task->tid, task->pid);
	}
}

void model_flush(struct model *model)
{
	if (model->intervals)
		offload_stream_submit(model->intervals);
	offload_finish(model->offload);
}

void model_finish(struct model *model)
{
	if (model->start_ns == UNKNOWN)
		return;
	scheduler_finish(model);
	model_flush(model);
	settle_ids(model);
	settings_settle(model);
	subject_settle(model);
}
