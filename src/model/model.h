// The one state machine that turns events into what each task and CPU was doing, by the rules of
// docs/definitions.md. Analyses and exports observe it, so their numbers agree.
#pragma once

#include "base/offload.h"
#include "model/irq_stack.h"
#include "model/task.h"
#include "trace/trace.h"

// A stretch of one task's life in one state, reported when it ends. A task's intervals leave no
// holes but for a suspend. Only counted clock skew makes two overlap. That, or a missing
// switch-out, makes one come late: a CPU reports its task's time at its next switch.
struct interval {
	const struct task *task;
	uint32_t task_index; // that task's, which another thread then need not fetch
	int32_t cpu; // where it ran; the CPU that ended a wait; otherwise where it last was. Or
		     // NO_ID
	int64_t start_ns, end_ns;
	int64_t prio; // the task's at that time, or UNKNOWN
	const struct cgroup *cgroup; // likewise, or NULL

	// TASK_ASLEEP and TASK_BLOCKED, and the wait that follows them
	struct waker waker;

	const struct task *next; // TASK_RUNNING: who got the CPU, or NULL
	enum task_state state;
	bool open; // the trace ended first
	bool migrated; // a run or a wait that has ended: on another CPU than the task's last

	// TASK_RUNNING
	bool switched_in, switched_out; // which of its ends were seen
	enum leave_state leave;

	// TASK_WAITING. It is a sample unless it is open.
	bool after_preemption;
	bool woken_twice; // only a sleeping task is woken, so it may have run and slept unseen

	// TASK_UNKNOWN
	bool uncertain_wait; // a wait that overlaps a gap in the trace
};

// Some hundreds of intervals, in the order in which they were reported.
struct interval_batch {
	const struct interval *first, *end;
	const void *annex; // what an observer has added to each; see `model_annex`
	bool has_cold_tasks; // so many that what is kept for each is worth prefetching
};

// For prefetching, one step for each pointer that has to be followed. It stops at the last.
static inline const struct interval *interval_ahead(const struct interval_batch *batch,
						    const struct interval *interval, int steps)
{
	enum { STEP = 8 };

	return interval + MIN(steps * STEP, batch->end - interval - 1);
}

// A stretch of one CPU's time, reported when it ends. A CPU's spans tile the whole trace.
struct cpu_span {
	int32_t cpu;
	const struct task *task; // the idle task, another, or NULL for unknown
	int64_t start_ns, end_ns;
	bool switched; // a context switch ends it
	const struct task *next; // who gets the CPU by that switch, or NULL
};

// How a waiting task came to be on the queue of `task->cpu`, which may be NO_ID.
enum queue_step {
	QUEUE_ENTERED, // its wait begins
	QUEUE_ARRIVED, // sched_wakeup follows sched_waking: until now it was on no queue after all
	QUEUE_MOVED,
};

// A task that is about to be woken, to run or to stop; see model/prefetch.h. It fits a register.
struct coming_task {
	uint32_t index;
	uint16_t cpu; // of the event; anything if that is unknown
	bool is_leaving; // its CPU
	bool is_near; // on the second call, when what the first has asked for has arrived
};

// Each callback may be NULL.
struct observer {
	void *self;

	// Called for the events of these kinds, sideband too, before the model applies them.
	kind_set kinds;
	void (*event)(void *self, const struct event *ev);
	bool ignores_args; // so a reader need not decode them for this observer

	// Asked once for each type of EV_OTHER. While all their observers say no, none is called.
	bool (*wants_type)(void *self, const struct event_type *type);

	// Each batch, once the model has applied it and so fixed the filter's window: for counting
	// that needs no other state of the model.
	void (*events)(void *self, const struct batch *batch);

	void (*interval)(void *self, const struct interval *interval);

	// The same, some time later and perhaps on another thread, which takes the work off the
	// model's. It may read the filter's window, CPUs and cgroups, and of a task its `index` and
	// `original`. Nothing else may touch what it changes, until `model_finish`.
	void (*intervals)(void *self, const struct interval_batch *batch);

	void (*cpu_span)(void *self, const struct cpu_span *span);

	// A wait ends with an interval, or without one if the task turns out to have been running.
	void (*queued)(void *self, const struct task *task, enum queue_step step);

	// Events of this CPU are missing since its last one. NO_ID means of every CPU.
	void (*gap)(void *self, int32_t cpu);

	// The machine was suspended. No task has an interval for that time, and no span a task.
	void (*suspended)(void *self, int64_t from_ns, int64_t to_ns);

	// May fetch what it keeps of that task into the processor's cache. No result may depend on
	// it.
	void (*prefetch)(void *self, struct coming_task task);
};

// For work that only some traces need, so that the others pay nothing for it. `start` is called
// once, before the first batch that shows one of these kinds, or stacks if that is set. It may add
// observers, but the reader has already been told what to decode.
struct late_start {
	kind_set kinds;
	bool at_stacks;
	void (*start)(void *self);
	void *self;
};

struct cpu {
	int32_t number;
	struct task *running; // NULL while unknown
	int64_t since_ns; // start of the present span
	int64_t last_ns; // its latest event
	int64_t events; // so far, sideband aside
	uint8_t interrupt; // EVENT_HARDIRQ and EVENT_SOFTIRQ, by their entry and exit events
	struct irq_stack irqs; // it holds only while `interrupt` has EVENT_HARDIRQ

	// The scheduler model's own.
	bool unwatched; // no event since the trace's start, or since a gap began
	bool lossy; // that stretch may hide switches of tasks that we follow
	bool switched_in, migrated; // of the present slice
	bool has_events, found_silent;
	int64_t gap_start_ns, gap_end_ns;
	// The latest events, from after the first time to the second, may be of another task.
	int64_t doubted_from_ns, doubted_to_ns;
	int64_t idle_until_ns; // the last switch from the idle task
	int64_t overtaken_ns; // when the running task was switched in on another CPU
};

typedef ARRAY(struct observer) observer_list;

// What is done for one kind of event: a rule of the model, an observer, or a call of several.
struct handler {
	void (*run)(void *self, const struct event *ev);
	void *self;
};

struct suspend {
	int64_t total_ns;
	int64_t last_ns; // of the latest event while the machine may be suspended
	bool is_possible, in_machine_suspend;
};

struct model {
	struct trace *trace; // borrowed; NULL before `model_start`
	int64_t start_ns; // of the first event, or UNKNOWN before it
	int64_t now_ns; // of the present event; it never steps back, so use it for durations
	ARRAY(struct cpu *) cpus; // by number; NULL for a CPU that nothing has named

	const struct task *command; // that perf started, or NULL
	const struct task *subject; // once finished: whose tree it was recorded for, or NULL

	bool stop; // an observer sets it when the rest of the trace is of no interest

	// For the observers that take batches; NULL for none. Set it before any is added.
	struct offload *offload;

	// Called once with the time of the first event, before any observer hears of it.
	void (*on_start)(void *context, int64_t start_ns);
	void *on_start_context;

	int64_t gap_end_ns; // the latest on any CPU
	int64_t last_batch_ns; // when the latest batch began
	size_t open_gaps, heard_cpus;
	struct holes *holes; // see model/holes.h; NULL before the first
	struct suspend suspend;
	kind_set decoded_kinds;
	bool reads_frequency_markers, adds_up_runtime;
	ARRAY(struct late_start) late_starts; // that are yet to come
	struct cpu *cpu; // of the present event, or NULL
	struct handler handlers[EVENT_KIND_COUNT];
	observer_list by_kind[EVENT_KIND_COUNT], of_intervals, of_spans, of_queues, of_gaps,
		of_suspends, of_prefetches;
	ARRAY(uint8_t) other_types; // by id: whether it is wanted, or 0 before that is asked
	struct offload_stream *intervals; // where they are written; NULL while nobody observes them
	observer_list of_event_batches, of_interval_batches;
	struct task_set tasks;
};

struct model *model_create(void);
void model_destroy(struct model *model);
DEFINE_SCOPED(model)

// Before `model_start`, or at a late start if it has no `intervals`. The observer is copied.
void model_observe(struct model *model, const struct observer *observer);
void model_start_late(struct model *model, struct late_start start);

// Before `model_start`: has each task's `accounted_ns` kept, which takes a look at a third of a
// typical trace's events.
void model_add_up_runtime(struct model *model);

// For one observer's `interval`, every time: room for what it adds for the `intervals` of others.
static ALWAYS_INLINE void *model_annex(struct model *model, size_t size)
{
	return offload_annex(model->intervals, size);
}

// How many intervals have been reported, if any observer takes them.
static inline uint64_t model_interval_count(const struct model *model)
{
	return offload_stream_bytes(model->intervals) / sizeof(struct interval);
}

// What the model and its observers need a reader to decode.
kind_set model_wanted_kinds(const struct model *model);

void model_start(struct model *model, struct trace *trace);
void model_feed(struct model *model, const struct batch *batch);

// Ends every open interval and span.
void model_finish(struct model *model);

// Returns once every observer has had the intervals so far, and no other thread works for one.
// `model_finish` does it too.
void model_flush(struct model *model);

// NULL if nothing has named that CPU.
static inline struct cpu *model_cpu(const struct model *model, int32_t number)
{
	return (size_t)number < model->cpus.count ? model->cpus.items[number] : NULL;
}

// The present task of a tid that is not NO_ID.
static inline struct task *model_task(struct model *model, int32_t tid)
{
	return task_set_get(&model->tasks, tid);
}

// The task in whose context an event was written: the one that it names, or else the one known to
// be on its CPU. It may be the idle task, and is NULL if unknown.
static inline struct task *model_current(struct model *model, const struct event *ev)
{
	int32_t tid = ev->tid;

	if (UNLIKELY(tid < 0) && ev->kind == EV_SWITCH)
		tid = event_id(ev, SWITCH_PREV_TID);
	if (UNLIKELY(tid < 0))
		return model_cpu(model, ev->cpu) ? model_cpu(model, ev->cpu)->running : NULL;

	struct task *task = model_task(model, tid);

	if (UNLIKELY(ev->pid != task->pid) && ev->pid > 0 && tid == ev->tid)
		task->pid = ev->pid;
	return task;
}

// An EV_RUNTIME reports the time that a task has run since the last. NULL if it has none to report.
struct task *model_task_of_runtime(struct model *model, const struct event *ev);

// What `cpu->irqs` becomes with this event, which is of INTERRUPT_KINDS.
static inline struct irq_stack irqs_after(const struct cpu *cpu, const struct event *ev)
{
	struct irq_stack irqs = cpu->interrupt & EVENT_HARDIRQ ? cpu->irqs : (struct irq_stack){0};

	irq_stack_apply(&irqs, ev);
	return irqs;
}

// Likewise for `cpu->interrupt`, given that result.
static inline uint8_t interrupt_with(const struct cpu *cpu, const struct irq_stack *irqs,
				     const struct event *ev)
{
	bool in_softirq = ev->kind == EV_SOFTIRQ_ENTRY ||
			  (ev->kind != EV_SOFTIRQ_EXIT && cpu->interrupt & EVENT_SOFTIRQ);

	return (irq_stack_depth(irqs) ? EVENT_HARDIRQ : 0) | (in_softirq ? EVENT_SOFTIRQ : 0);
}

static inline uint8_t interrupt_after(const struct cpu *cpu, const struct event *ev)
{
	struct irq_stack irqs = irqs_after(cpu, ev);

	return interrupt_with(cpu, &irqs, ev);
}

// How many CPUs have events.
size_t model_cpu_count(const struct model *model);
