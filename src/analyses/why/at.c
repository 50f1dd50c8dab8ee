#include "analyses/why/at.h"

// A moment that falls into so short a wait by chance means the work around it.
static const int64_t TRIFLING_WAIT_NS = 100 * NS_PER_US;

static int64_t at_ns_of(const struct moments *self)
{
	return time_point_resolve(self->at, self->model->start_ns);
}

static struct task_moment *moment_of(struct moments *self, const struct task *task)
{
	struct task_moment **moment = &ARRAY_AT(self->by_task, task->index);

	if (!*moment)
		*moment = ARENA_NEW(&self->arena, struct task_moment);
	return *moment;
}

static void keep(struct interval *into, const struct interval *interval)
{
	*into = *interval;
	into->task = interval->task->original;
}

static bool is_in_instance(struct moments *self, const struct task *task, int64_t at_ns)
{
	static const enum pair_kind kinds[] = {PAIR_SYSCALL, PAIR_LOCK, PAIR_KVM};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const struct pair_start *start = calls_open_pair(self->calls, task, kinds[i]);

		if (start && begins_at(start->at.time_ns, at_ns))
			return true;
	}
	return false;
}

static void on_interval(void *context, const struct interval *interval)
{
	struct moments *self = context;
	int64_t at_ns = at_ns_of(self);

	if (interval->end_ns < at_ns || (interval->end_ns == at_ns && !interval->open))
		return;
	if (interval->start_ns <= at_ns ||
	    (begins_at(interval->start_ns, at_ns) && interval_ns(interval) >= NS_PER_US)) {
		keep(&moment_of(self, interval->task)->interval, interval);
	} else if (interval->state != TASK_RUNNING && is_in_instance(self, interval->task, at_ns)) {
		struct task_moment *moment = moment_of(self, interval->task);

		if (interval_ns(interval) > interval_ns(&moment->stall))
			keep(&moment->stall, interval);
	}
}

static void on_work(void *context, const struct work *work)
{
	struct moments *self = context;
	int64_t at_ns = at_ns_of(self);

	if (work->end_ns >= at_ns && (work->start_ns <= at_ns || begins_at(work->start_ns, at_ns)))
		moment_of(self, work->task)->work =
			(struct interval){.task = work->task->original,
					  .state = TASK_RUNNING,
					  .cpu = work->cpu,
					  .start_ns = work->start_ns,
					  .end_ns = work->end_ns,
					  .open = work->end_ns >= self->model->now_ns,
					  .prio = work->prio};
}

static void on_pair(void *context, const struct pair *pair)
{
	struct moments *self = context;

	if (pair->fate == PAIR_COMPLETE && pair->task && begins_at(pair->start_ns, at_ns_of(self)))
		moment_of(self, pair->task)->instance = *pair;
}

static void deinit(void *context)
{
	struct moments *self = context;

	free(self->by_task.items);
	arena_deinit(&self->arena);
}

static void init(void *context, struct facts *facts);

static const struct fact fact = {
	.size = sizeof(struct moments), .init = init, .deinit = deinit, .is_redone = true};

static void init(void *context, struct facts *facts)
{
	struct moments *self = context;
	const struct moments *first = facts_find(facts->earlier, &fact);

	if (first)
		self->at = first->at;
	self->model = facts->model;
	self->calls = calls_of(facts);
	calls_listen(self->calls, on_pair, self);
	works_listen(works_of(facts), on_work, self);
	model_observe(facts->model, &(struct observer){self, .interval = on_interval});
}

struct moments *moments_of(struct facts *facts)
{
	return facts_get(facts, &fact);
}

const struct interval *moments_stall(struct moments *self, const struct task *task)
{
	const struct task_moment *moment = ARRAY_AT(self->by_task, task->index);

	if (!moment)
		return NULL;

	const struct interval *interval = moment->interval.task ? &moment->interval : NULL;

	if (moment->stall.task && (!interval || interval->state == TASK_RUNNING))
		return &moment->stall;
	if (interval && moment->work.task &&
	    (interval->state == TASK_RUNNING ||
	     (interval->state == TASK_WAITING && interval_ns(interval) < TRIFLING_WAIT_NS &&
	      !begins_at(interval->start_ns, at_ns_of(self)))))
		return &moment->work;
	return interval;
}
