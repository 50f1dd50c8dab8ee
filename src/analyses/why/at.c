#include "analyses/why/at.h"

#include "analyses/why/stalls.h"

static struct task_moment *moment_of(struct moment_finder *finder, const struct task *task)
{
	struct task_moment **moment = &ARRAY_AT(finder->by_task, task->index);

	if (!*moment)
		*moment = ARENA_NEW(&finder->arena, struct task_moment);
	return *moment;
}

// Times are often copied with microseconds only.
static bool begins_at(int64_t start_ns, int64_t at_ns)
{
	return start_ns >= at_ns && start_ns - at_ns < (at_ns % NS_PER_US ? 1 : NS_PER_US);
}

static bool is_in_instance(struct moment_finder *finder, const struct task *task, int64_t at_ns)
{
	static const enum pair_kind kinds[] = {PAIR_SYSCALL, PAIR_LOCK, PAIR_KVM};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const struct pair_start *start = pair_matcher_open(finder->matcher, task, kinds[i]);

		if (start && begins_at(start->at.time_ns, at_ns))
			return true;
	}
	return false;
}

static void on_interval(void *self, const struct interval *interval)
{
	struct moment_finder *finder = self;
	int64_t at_ns = time_point_resolve(finder->at, finder->model->start_ns);

	if (interval->end_ns < at_ns || (interval->end_ns == at_ns && !interval->open))
		return;
	if (interval->start_ns <= at_ns ||
	    (begins_at(interval->start_ns, at_ns) && interval_ns(interval) >= NS_PER_US)) {
		moment_of(finder, interval->task)->interval = *interval;
	} else if (interval->state != TASK_RUNNING &&
		   is_in_instance(finder, interval->task, at_ns)) {
		struct task_moment *moment = moment_of(finder, interval->task);

		if (interval_ns(interval) > interval_ns(&moment->stall))
			moment->stall = *interval;
	}
}

static void on_pair(void *self, const struct pair *pair)
{
	struct moment_finder *finder = self;

	if (pair->fate == PAIR_COMPLETE && pair->task &&
	    begins_at(pair->start_ns, time_point_resolve(finder->at, finder->model->start_ns)))
		moment_of(finder, pair->task)->instance = *pair;
}

void moment_finder_init(struct moment_finder *finder, struct context *context, struct time_point at)
{
	struct pair_request request = {PAIR_KIND(PAIR_SYSCALL) | PAIR_KIND(PAIR_LOCK) |
					       PAIR_KIND(PAIR_KVM),
				       options_text(context->options, "arch"), on_pair, finder};

	*finder = (struct moment_finder){context->model, at,
					 pair_matcher_create(context->model, &request)};
	model_observe(context->model, &(struct observer){finder, .interval = on_interval});
}

void moment_finder_deinit(struct moment_finder *finder)
{
	pair_matcher_destroy(finder->matcher);
	free(finder->by_task.items);
	arena_deinit(&finder->arena);
}

const struct interval *task_moment_stall(const struct task_moment *moment)
{
	if (!moment)
		return NULL;
	if (moment->stall.task &&
	    (!moment->interval.task || moment->interval.state == TASK_RUNNING))
		return &moment->stall;
	return moment->interval.task ? &moment->interval : NULL;
}
