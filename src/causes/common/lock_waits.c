#include "causes/common/lock_waits.h"

// A shorter wait is not looked into.
static const int64_t LONG_WAIT_NS = NS_PER_MS;

struct waiter {
	struct task_lock_waits *waits;
	bool may_wait; // it is asleep, perhaps for a lock
};

struct lock_waits {
	struct facts *facts;
	struct resolver *resolver;
	struct calls *calls;
	struct sleep_stacks *stacks;
	struct interval_log *log;
	ARRAY(struct waiter) by_task;
	size_t sleepers;
	struct arena arena;
};

static bool may_wait_for_lock(struct lock_waits *self, const struct interval *run)
{
	const struct trace *trace = self->facts->model->trace;

	if (run->leave == LEAVE_PREEMPTED || run->leave == LEAVE_DEAD || !run->switched_out)
		return false;
	if (!trace_has_calls(trace))
		return sleep_stacks_get(self->stacks, run->task, run->end_ns) != NULL;

	const struct call *call = calls_open(self->calls, run->task);

	return (call && call->traits & (CALL_FUTEX | CALL_LOCKS_FILE | CALL_FCNTL)) ||
	       run->leave == LEAVE_BLOCKED;
}

static void look_into(struct lock_waits *self, const struct resolved_interval *resolved,
		      const struct segment *segment)
{
	const struct interval *sleep = resolved->interval;
	struct task_lock_waits **slot = &ARRAY_AT(self->by_task, sleep->task->index).waits;

	if (!*slot)
		*slot = ARENA_NEW(&self->arena, struct task_lock_waits);

	struct task_lock_waits *own = *slot;

	if (segment_ns(segment) <= own->longest.ns && sleep->prio >= segment->culprit->prio)
		return;

	struct lock_wait wait = {
		.holder = segment->culprit->original,
		.lock = segment->detail,
		.site = resolved->facts->stack ? resolved->facts->stack->site : NULL,
		.release_site =
			sleep_stacks_waking_site(self->stacks, segment->culprit, segment->end_ns),
		.start_ns = segment->start_ns,
		.ns = segment_ns(segment),
		.sleep_start_ns = sleep->start_ns,
		.sleep_ns = interval_ns(sleep),
		.prio = sleep->prio,
		.activity = activity_between(self->log, segment->culprit, segment->start_ns,
					     segment->end_ns),
	};

	if (wait.ns > own->longest.ns)
		own->longest = wait;
	if (!activity_is_inversion(&wait.activity, wait.prio, wait.ns))
		return;
	accumulate(&own->inverted_ns, wait.activity.ns);
	own->inversions++;
	if (wait.ns > own->longest_inverted.ns)
		own->longest_inverted = wait;
}

static void on_resolved(void *context, const struct resolved_interval *resolved)
{
	struct lock_waits *self = context;
	const struct interval *interval = resolved->interval;
	const struct filter *filter = self->facts->filter;
	struct waiter *waiter = &ARRAY_AT(self->by_task, interval->task->index);

	self->sleepers -= waiter->may_wait;
	waiter->may_wait = interval->state == TASK_RUNNING && may_wait_for_lock(self, interval);
	self->sleepers += waiter->may_wait;
	if (self->sleepers > waiter->may_wait) {
		struct sleep_context sleep = resolver_context(self->resolver, resolved->facts);

		interval_log_add(self->log, interval, &sleep, resolved->segments, resolved->count);
	}
	if (!state_is_sleep(interval->state) || !filter_has_cpu(filter, interval->cpu))
		return;
	SEGMENTS_EACH(segment, resolved)
		if (segment->cause == CAUSE_LOCK && segment->culprit &&
		    filter_clip(filter, segment->start_ns, segment->end_ns) >= LONG_WAIT_NS)
			look_into(self, resolved, segment);
}

static void listen(void *context)
{
	struct lock_waits *self = context;

	resolver_listen(self->resolver, on_resolved, self);
}

static void init(void *context, struct facts *facts)
{
	struct lock_waits *self = context;

	self->facts = facts;
	self->resolver = resolver_of(facts);
	self->calls = calls_of(facts);
	self->stacks = sleep_stacks_of(facts);
	self->log = interval_log_create(facts->model);
	model_start_late(facts->model, (struct late_start){CALL_KINDS, true, listen, self});
}

static void finish(void *context)
{
	struct lock_waits *self = context;

	facts_fail(self->facts, interval_log_error(self->log));
}

static void deinit(void *context)
{
	struct lock_waits *self = context;

	interval_log_destroy(self->log);
	free(self->by_task.items);
	arena_deinit(&self->arena);
}

struct lock_waits *lock_waits_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct lock_waits),
					 .init = init,
					 .finish = finish,
					 .deinit = deinit,
					 .is_redone = true};

	return facts_get(facts, &fact);
}

const struct task_lock_waits *lock_waits_find(struct lock_waits *self, const struct task *task)
{
	return ARRAY_AT(self->by_task, task->index).waits;
}
