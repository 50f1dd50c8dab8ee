#include "export/perfetto/sched.h"

// Values of prev_state that mean the same in every kernel.
enum prev_state { STATE_RUNNABLE = 0, STATE_ASLEEP = 1, STATE_BLOCKED = 2, STATE_DEAD = 0x10 };
enum { NORMAL_PRIO = 120 };

struct waking {
	const struct task *task; // or NULL
	struct kernel_header header;
	int32_t target_cpu;
	uint8_t interrupt; // EVENT_HARDIRQ, EVENT_SOFTIRQ or 0
};

// A CPU's latest run. Its switch-out is written once the next run tells who follows.
struct sched_cpu {
	const struct task *task; // NULL before the first
	int64_t end_ns;
	enum prev_state state;
	struct waking waking; // that must follow the switch-out
	bool outlasts_trace; // no switch-out was recorded
	int64_t first_switch_ns;
	bool has_switch;
};

// Where and when a task's latest run in the file ended.
struct last_run {
	int64_t time_ns;
	int32_t cpu;
	bool known;
};

void sched_deinit(struct sched *sched)
{
	free(sched->cpus.items);
	free(sched->last_runs.items);
}

// A task's name, tid and priority, which every event has in this order. NULL is the idle task.
static void write_task(const struct sched *sched, struct buffer *out, unsigned first_field,
		       const struct task *task)
{
	const struct naming *naming = sched->tracks->timeline->context->naming;

	proto_text(out, first_field, task ? naming_label(naming, task) : STR("swapper"));
	proto_int(out, first_field + 1, task ? task_first_tid(task) : 0);
	proto_int(out, first_field + 2, task && task->prio != UNKNOWN ? task->prio : NORMAL_PRIO);
}

static void write_switch_event(struct sched *sched, struct kernel_header header,
			       const struct task *prev, enum prev_state state,
			       const struct task *next)
{
	enum { PREV_COMM = 1, PREV_STATE = 4, NEXT_COMM = 5 };
	struct timeline *timeline = sched->tracks->timeline;
	struct sched_cpu *cpu = &sched->cpus.items[header.cpu];
	struct open_event event = timeline_begin_event(timeline, KERNEL_SCHED_SWITCH, header);

	write_task(sched, event.out, PREV_COMM, prev);
	proto_int(event.out, PREV_STATE, state);
	write_task(sched, event.out, NEXT_COMM, next);
	timeline_end_event(timeline, event);
	if (!cpu->has_switch || header.time_ns < cpu->first_switch_ns)
		cpu->first_switch_ns = header.time_ns;
	cpu->has_switch = true;
}

static void write_packed(struct buffer *out, unsigned field, int64_t value)
{
	size_t start = proto_begin(out, field);

	varint_write(out, (uint64_t)value);
	proto_end(out, start);
}

// Perfetto takes a wake's interrupt flags only from its compact encoding.
static void write_waking_by_interrupt(struct sched *sched, const struct waking *waking)
{
	enum { INTERN_TABLE = 5, TIMESTAMP = 7, PID, TARGET_CPU, PRIO, COMM_INDEX, COMMON_FLAGS };
	enum { FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10 };
	struct timeline *timeline = sched->tracks->timeline;
	const struct context *context = timeline->context;
	const struct task *task = waking->task;
	struct kernel_header header = waking->header;
	const struct sched_cpu *cpu = &ARRAY_AT(sched->cpus, header.cpu);

	// It drops such a wake unless a switch has told it what the CPU runs.
	if (!cpu->has_switch || cpu->first_switch_ns > header.time_ns) {
		int64_t start_ns = MAX(context->filter->from_ns, context->model->start_ns);

		write_switch_event(sched, (struct kernel_header){start_ns, header.cpu}, NULL,
				   STATE_RUNNABLE, NULL);
	}

	struct open_event event = timeline_begin_compact(timeline, header.cpu);

	proto_text(event.out, INTERN_TABLE, naming_label(context->naming, task));
	write_packed(event.out, TIMESTAMP, header.time_ns);
	write_packed(event.out, PID, task_first_tid(task));
	write_packed(event.out, TARGET_CPU, MAX(waking->target_cpu, 0));
	write_packed(event.out, PRIO, task->prio != UNKNOWN ? task->prio : NORMAL_PRIO);
	write_packed(event.out, COMM_INDEX, 0);
	write_packed(event.out, COMMON_FLAGS,
		     waking->interrupt & EVENT_HARDIRQ ? FLAG_HARDIRQ : FLAG_SOFTIRQ);
	proto_end(event.out, event.payload_start);
}

static void write_waking(struct sched *sched, const struct waking *waking)
{
	enum { COMM = 1, TARGET_CPU = 5 };
	struct timeline *timeline = sched->tracks->timeline;

	if (waking->interrupt) {
		write_waking_by_interrupt(sched, waking);
		return;
	}

	struct open_event event =
		timeline_begin_event(timeline, KERNEL_SCHED_WAKING, waking->header);

	write_task(sched, event.out, COMM, waking->task);
	if (waking->target_cpu != NO_ID)
		proto_int(event.out, TARGET_CPU, waking->target_cpu);
	timeline_end_event(timeline, event);
}

// Switches from the CPU's task to `next`. Either may be NULL, for idle.
static void write_switch(struct sched *sched, int32_t number, int64_t time_ns,
			 const struct task *next)
{
	struct sched_cpu *cpu = &sched->cpus.items[number];

	write_switch_event(
		sched,
		(struct kernel_header){time_ns, number, cpu->task ? task_first_tid(cpu->task) : 0},
		cpu->task, cpu->state, next);
	if (cpu->waking.task)
		write_waking(sched, &cpu->waking);
	cpu->task = next;
	cpu->state = STATE_RUNNABLE;
	cpu->waking.task = NULL;
	cpu->end_ns = time_ns;
}

static enum prev_state state_after(const struct interval *run, bool is_cut)
{
	if (is_cut || run->open || run->leave == LEAVE_PREEMPTED)
		return STATE_RUNNABLE;
	if (run->leave == LEAVE_DEAD)
		return STATE_DEAD;
	return run->leave == LEAVE_BLOCKED ? STATE_BLOCKED : STATE_ASLEEP;
}

static void add_run(struct sched *sched, const struct interval *run, int64_t start_ns,
		    int64_t end_ns)
{
	struct sched_cpu *cpu = &ARRAY_AT(sched->cpus, run->cpu);

	// The rounded durations of a cdict may overlap.
	start_ns = MAX(start_ns, cpu->end_ns);
	end_ns = MAX(end_ns, start_ns);
	if (cpu->task && cpu->end_ns < start_ns)
		write_switch(sched, run->cpu, cpu->end_ns, NULL);
	write_switch(sched, run->cpu, start_ns, run->task);
	cpu->end_ns = end_ns;
	cpu->state = state_after(run, end_ns < run->end_ns);
	cpu->outlasts_trace = run->open && end_ns == run->end_ns;
	ARRAY_AT(sched->last_runs, run->task->index) = (struct last_run){end_ns, run->cpu, true};
	sched->runs++;
}

static bool is_perfetto_cpu(int32_t cpu)
{
	return cpu >= 0 && cpu < PERFETTO_CPUS;
}

static void add_wait(struct sched *sched, const struct interval *wait, int64_t start_ns)
{
	struct last_run left = ARRAY_AT(sched->last_runs, wait->task->index);
	bool follows_run = left.known && left.time_ns == start_ns;
	struct waking waking = {wait->task, {start_ns}, wait->cpu};
	const struct waker *waker = &wait->waker;

	if (follows_run && wait->after_preemption)
		return; // the switch-out says it
	waking.header.cpu = is_perfetto_cpu(wait->cpu) ? wait->cpu : 0;
	if (waker->known && start_ns == wait->start_ns) {
		waking.header.cpu = is_perfetto_cpu(waker->cpu) ? waker->cpu : waking.header.cpu;
		waking.interrupt = waker->interrupt;
		if (waker->task) {
			waking.header.tid = task_first_tid(waker->task);
			timeline_show_task(sched->tracks->timeline, waker->task, start_ns,
					   start_ns);
		}
	}
	// Perfetto ignores the wake of a running task, and orders a tie only within one CPU.
	if (follows_run) {
		struct sched_cpu *cpu = &sched->cpus.items[left.cpu];

		waking.header.cpu = left.cpu;
		if (cpu->task == wait->task) {
			cpu->waking = waking;
			return;
		}
	}
	write_waking(sched, &waking);
}

void sched_add(struct sched *sched, const struct interval *interval)
{
	struct timeline *timeline = sched->tracks->timeline;
	struct filter *filter = timeline->context->filter;
	int64_t start_ns = interval->start_ns, end_ns = interval->end_ns;
	enum task_state state = interval->state;

	if (!timeline_clip(timeline, &start_ns, &end_ns) ||
	    !filter_has_cpu(filter, interval->cpu) || !filter_has_task(filter, interval->task))
		return;
	timeline_show_task(timeline, interval->task, start_ns, end_ns);
	if (state == TASK_RUNNING && is_perfetto_cpu(interval->cpu))
		add_run(sched, interval, start_ns, end_ns);
	else if (state == TASK_WAITING)
		add_wait(sched, interval, start_ns);
	// A sleep needs no more if the switch-out that began it is in the window.
	else if (state == TASK_RUNNING || state == TASK_UNKNOWN || interval->start_ns < start_ns ||
		 !ARRAY_AT(sched->last_runs, interval->task->index).known)
		tracks_add(sched->tracks,
			   &(struct slice){TOPIC_STATE, interval->task, interval->cpu,
					   str_from(task_state_name(state)), start_ns, end_ns,
					   UNKNOWN});
}

void sched_finish(struct sched *sched)
{
	for (size_t i = 0; i < sched->cpus.count; i++) {
		const struct sched_cpu *cpu = &sched->cpus.items[i];

		// A task that was never seen to leave follows itself. Its run then has the length
		// that the tables give it, and Perfetto shows the rest as a run without an end.
		if (cpu->task)
			write_switch(sched, (int32_t)i, cpu->end_ns,
				     cpu->outlasts_trace ? cpu->task : NULL);
	}
}
