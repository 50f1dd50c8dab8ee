#include "analyses/why/delays.h"

struct sleep_delays {
	const struct filter *filter;
	ARRAY(struct sleep_delay) by_task;
};

static void on_resolved(void *context, const struct resolved_interval *resolved)
{
	struct sleep_delays *self = context;
	const struct interval *sleep = resolved->interval;

	if (!state_is_sleep(sleep->state) || !resolved->count)
		return;

	enum cause_id cause = resolved->segments[resolved->count - 1].cause;

	if (!causes[cause]->is_delay || !filter_has_time(self->filter, sleep->end_ns) ||
	    !filter_has_cpu(self->filter, sleep->cpu) ||
	    !filter_has_cgroup(self->filter, sleep->cgroup))
		return;

	struct sleep_delay *longest = &ARRAY_AT(self->by_task, sleep->task->index);

	if (interval_ns(sleep) > longest->ns)
		*longest = (struct sleep_delay){.task = sleep->task->original,
						.start_ns = sleep->start_ns,
						.ns = interval_ns(sleep),
						.cause = cause};
}

static void init(void *self, struct facts *facts)
{
	((struct sleep_delays *)self)->filter = facts->filter;
	resolver_listen(resolver_of(facts), on_resolved, self);
}

static void deinit(void *self)
{
	free(((struct sleep_delays *)self)->by_task.items);
}

struct sleep_delays *sleep_delays_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct sleep_delays),
					 .init = init,
					 .deinit = deinit,
					 .is_redone = true};

	return facts_get(facts, &fact);
}

struct sleep_delay sleep_delays_longest(struct sleep_delays *self, const struct task *task)
{
	return ARRAY_AT(self->by_task, task->index);
}
