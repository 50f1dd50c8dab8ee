#include "causes/common/work.h"

#include "causes/rt_throttled.h"

enum { MOST_PROMPT_CALLS = 4096, TIMER_ABSTIME = 1 };

struct listener {
	void (*run)(void *self, const struct work *work);
	void *self;
};

struct works {
	const struct model *model;
	struct calls *calls;
	struct timers *timers;
	ARRAY(struct work *) by_task; // the present one of each; it has begun if its `task` is set
	ARRAY(struct listener) listeners;
	struct map process_runs; // by pid
	struct arena arena;
};

static inline struct work *work_of(struct works *self, const struct task *task)
{
	struct work **slot = &ARRAY_AT(self->by_task, task->index);

	return LIKELY(*slot) ? *slot : (*slot = ARENA_NEW(&self->arena, struct work));
}

static inline void end_work(struct works *self, struct work *work, bool is_cut)
{
	work->is_cut = is_cut;
	for (size_t i = 0;
	     work->task && (is_cut || work->first_run_ns != UNKNOWN) && i < self->listeners.count;
	     i++)
		self->listeners.items[i].run(self->listeners.items[i].self, work);
	work->task = NULL;
}

static inline void begin_work(struct work *work, const struct task *task, int64_t at_ns)
{
	work->task = task;
	work->start_ns = work->end_ns = at_ns;
	work->first_run_ns = work->due_ns = UNKNOWN;
	work->run_ns = work->sleep_ns = 0;
	for (size_t i = 0; i < WORK_PARTS; i++)
		work->delays[i].ns = 0;
	work->woken_by = CAUSE_UNKNOWN;
	work->was_relative = work->hides_latency = false;
	work->call = NULL;
	work->call_traits = 0;
	work->busy_sibling = NULL;
	work->prompt_calls.count = 0;
}

static bool is_relative(const struct interval_facts *facts)
{
	if (call_is(facts, CALL_SLEEPS) && str_starts(facts->call->name->text, "nanosleep"))
		return true;
	if (call_is(facts, CALL_SLEEPS) && facts->call->args[1] != UNKNOWN)
		return !(facts->call->args[1] & TIMER_ABSTIME);
	return facts->expiry && facts->expiry->timer && facts->expiry->timer->is_relative;
}

static void add_to_process(struct works *self, struct work *work, const struct interval *run)
{
	if (run->task->pid <= 0)
		return;
	if (!work->process_run_ns)
		work->process_run_ns = map_get(&self->process_runs, (uint64_t)run->task->pid);
	if (!work->process_run_ns)
		map_put(&self->process_runs, (uint64_t)run->task->pid,
			work->process_run_ns = ARENA_NEW(&self->arena, int64_t));
	accumulate(work->process_run_ns, interval_ns(run));
	work->process_run_at_leave_ns = *work->process_run_ns;
}

// The waker; or, as with a parallel garbage collector, the last of the workers that it waited for.
static const struct task *busy_sibling(struct works *self, const struct interval_facts *facts)
{
	const struct task *waker = facts->waker;
	const struct interval *sleep = facts->interval;

	if (!call_is(facts, CALL_FUTEX | CALL_AWAITS_SIGNAL) || !waker || waker->pid <= 0 ||
	    waker->pid != sleep->task->pid || waker->state != TASK_RUNNING)
		return NULL;

	const struct work *work = work_of(self, waker);
	int64_t run_ns = (work->task ? work->run_ns : 0) + sleep->end_ns - waker->since_ns;

	if (run_ns >= interval_ns(sleep) / 2)
		return waker;

	const struct work *own = work_of(self, sleep->task);
	const struct task *worker = work->task && work->woken_by == CAUSE_PEER ? work->peer : NULL;

	if (!worker || worker->pid != waker->pid || worker->index == sleep->task->index ||
	    work->start_ns < sleep->start_ns || !own->process_run_ns)
		return NULL;
	return *own->process_run_ns - own->process_run_at_leave_ns >= interval_ns(sleep) / 2 &&
			       worker->spent_ns[TASK_RUNNING] >= interval_ns(sleep) / 4
		       ? worker
		       : NULL;
}

// To the part that has its cause and culprit, or else in place of a lesser one.
static inline void add_delay(struct work *work, const struct segment *segment)
{
	struct work_part *least = work->delays;

	for (struct work_part *part = work->delays; part < work->delays + WORK_PARTS; part++) {
		if (part->ns && part->cause == segment->cause &&
		    part->culprit == segment->culprit) {
			accumulate(&part->ns, segment_ns(segment));
			return;
		}
		least = part->ns < least->ns ? part : least;
	}
	if (segment_ns(segment) > least->ns)
		*least = (struct work_part){segment->culprit, segment_ns(segment), segment->cause};
}

// SCHED_DEADLINE's way to sleep until the next period is to yield, which leaves it runnable. So
// does running out of runtime, which is a delay. Without the syscall, a task that has a habit of
// sleeping is taken not to yield.
// Returns when the next period began, or UNKNOWN if this was no yield.
static int64_t end_of_yield(struct works *self, struct work *work,
			    const struct resolved_interval *resolved)
{
	enum { HABIT = 3 };
	const struct interval *wait = resolved->interval;
	int64_t end_ns = UNKNOWN;

	if (wait->state != TASK_WAITING || !wait->after_preemption)
		return UNKNOWN;
	SEGMENTS_EACH(segment, resolved)
		if (segment->cause == CAUSE_RT_THROTTLED || segment->cause == CAUSE_TIMER ||
		    segment->cause == CAUSE_UNKNOWN)
			end_ns = segment->end_ns;

	const struct call *call = calls_open(self->calls, wait->task);

	if (call && str_is(call->name->text, DEADLINE_YIELD)) {
		work->calls_yield = true;
		return end_ns != UNKNOWN ? end_ns : wait->end_ns;
	}
	if (end_ns == UNKNOWN || work->calls_yield || work->deadline_sleeps >= work->yields + HABIT)
		return UNKNOWN;
	work->yields++;
	return end_ns;
}

static RARE void on_deadline_task(struct works *self, struct work *work,
				  const struct resolved_interval *resolved)
{
	int64_t release_ns = end_of_yield(self, work, resolved);

	if (release_ns == UNKNOWN)
		return;
	end_work(self, work, false);
	if (resolved->interval->open)
		return;
	begin_work(work, resolved->interval->task, release_ns);
	work->woken_by = CAUSE_TIMER;
	work->sleep_ns = release_ns - resolved->interval->start_ns;
	work->hides_latency = true;
}

// Virtual machines omit some switches from idle. A short gap after a wake is no more than that.
static bool only_hides_switch_in(const struct work *work, const struct interval *interval)
{
	return interval->state == TASK_UNKNOWN && work->task && work->first_run_ns == UNKNOWN &&
	       interval->end_ns - work->start_ns < work->sleep_ns / 2;
}

static inline void on_sleep(struct works *self, struct work *work,
			    const struct interval_facts *facts, const struct segment *last)
{
	const struct interval *sleep = facts->interval;
	uint8_t cause = last->cause;

	end_work(self, work, cause == CAUSE_UNKNOWN);
	if (cause == CAUSE_UNKNOWN || sleep->open)
		return;
	begin_work(work, sleep->task, sleep->end_ns);
	work->woken_by = cause;
	work->peer = last->culprit;
	work->is_inferred = last->is_inferred;
	work->sleep_ns = interval_ns(sleep);
	work->deadline_sleeps += sleep->prio < 0 && sleep->prio != UNKNOWN;
	if (!(facts->clues & (CLUE_CALL | CLUE_WAKING_INTERRUPT)))
		return;
	work->was_relative = cause == CAUSE_TIMER && is_relative(facts);
	work->call = facts->call ? facts->call->name : NULL;
	work->call_traits = facts->call ? facts->call->traits : 0;
	work->due_ns = facts->expiry ? facts->expiry->due_ns : UNKNOWN;
	work->busy_sibling = busy_sibling(self, facts);
	if (cause == CAUSE_TIMER)
		work->timer_call = work->call;
}

static void on_resolved(void *context, const struct resolved_interval *resolved)
{
	struct works *self = context;
	const struct interval *interval = resolved->interval;
	struct work *work = work_of(self, interval->task);
	const struct segment *last =
		resolved->count ? &resolved->segments[resolved->count - 1] : NULL;

	if (last && interval->state > TASK_WAITING && !causes[last->cause]->is_delay) {
		if (LIKELY(!only_hides_switch_in(work, interval))) {
			on_sleep(self, work, resolved->facts, last);
			return;
		}
		work->hides_latency = true;
		work->first_run_ns = interval->end_ns;
	}
	if (UNLIKELY(interval->prio < 0) && interval->prio != UNKNOWN)
		on_deadline_task(self, work, resolved);
	if (UNLIKELY(!work->task)) {
		if (interval->state != TASK_RUNNING)
			return;
		begin_work(work, interval->task, interval->start_ns);
	}
	SEGMENTS_EACH(segment, resolved) {
		if (segment->cause == CAUSE_RUNNING)
			accumulate(&work->run_ns, segment_ns(segment));
		else if (segment->start_ns >= work->start_ns)
			add_delay(work, segment);
	}
	work->end_ns = interval->end_ns;
	if (interval->state != TASK_RUNNING)
		return;
	if (work->first_run_ns == UNKNOWN)
		work->first_run_ns = interval->start_ns;
	if (UNLIKELY(trace_has(self->model->trace, KIND(EV_SYSCALL_ENTER))))
		add_to_process(self, work, interval);
	work->prio = interval->prio;
	work->cpu = interval->cpu;
	work->ends_life = interval->leave == LEAVE_DEAD || interval->task->exited;
}

static void on_pair(void *context, const struct pair *pair)
{
	struct works *self = context;

	if (pair->fate != PAIR_COMPLETE || pair->off.asleep_ns || pair->off.blocked_ns ||
	    !pair->task)
		return;

	struct work *work = work_of(self, pair->task);

	if ((pair->name == work->call || pair->name == work->timer_call) && work->task &&
	    pair->start_ns >= work->start_ns && work->prompt_calls.count < MOST_PROMPT_CALLS)
		ARRAY_PUSH(work->prompt_calls,
			   (struct prompt_call){.at_ns = pair->start_ns,
						.due_ns = timers_overdue_ns(self->timers, pair->cpu,
									    pair->start_ns),
						.name = pair->name});
}

static void prefetch(void *context, struct coming_task task)
{
	const struct works *self = context;

	if (task.is_near)
		ARRAY_PREFETCH_TARGET(self->by_task, task.index);
	else
		ARRAY_PREFETCH(self->by_task, task.index);
}

static void init(void *context, struct facts *facts)
{
	struct works *self = context;

	self->model = facts->model;
	self->calls = calls_of(facts);
	self->timers = timers_of(facts);
	calls_listen(self->calls, on_pair, self);
	resolver_listen(resolver_of(facts), on_resolved, self);
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
}

static void finish(void *context)
{
	struct works *self = context;

	ARRAY_EACH(work, self->by_task)
		if (*work)
			end_work(self, *work, true);
}

static void deinit(void *context)
{
	struct works *self = context;

	ARRAY_EACH(work, self->by_task)
		if (*work)
			free((*work)->prompt_calls.items);
	free(self->by_task.items);
	free(self->listeners.items);
	map_deinit(&self->process_runs);
	arena_deinit(&self->arena);
}

struct works *works_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct works), .init = init, .finish = finish, .deinit = deinit};

	return facts_get(facts, &fact);
}

void works_listen(struct works *works, void (*listener)(void *self, const struct work *work),
		  void *self)
{
	ARRAY_PUSH(works->listeners, (struct listener){listener, self});
}

struct work_part work_largest_part(const struct work *work)
{
	const struct work_part *largest = work->delays;

	for (size_t i = 1; i < WORK_PARTS; i++)
		largest = work->delays[i].ns > largest->ns ? &work->delays[i] : largest;

	bool is_delay = largest->ns > work->run_ns;

	return (struct work_part){is_delay ? largest->culprit : NULL,
				  MAX(largest->ns, work->run_ns),
				  is_delay ? largest->cause : CAUSE_RUNNING};
}
