#include "analyses/why/stalls.h"

static void keep(struct stall_finder *finder, struct interval **slot, const struct interval *stall)
{
	if (!*slot)
		*slot = ARENA_NEW(&finder->arena, struct interval);
	**slot = *stall;
}

static void on_interval(void *self, const struct interval *interval)
{
	struct stall_finder *finder = self;
	enum task_state state = interval->state;

	if (state == TASK_RUNNING || state == TASK_UNKNOWN ||
	    interval->end_ns < finder->filter->from_ns ||
	    interval->start_ns > finder->filter->to_ns)
		return;

	struct task_stalls *stalls = &ARRAY_AT(finder->by_task, interval->task->index);

	if (state == TASK_WAITING)
		stalls->last_wait_end_ns = interval->end_ns;
	if (LIKELY(interval_ns(interval) <= stalls->longest_ns[state] && !interval->open) ||
	    !filter_has_cpu(finder->filter, interval->cpu))
		return;
	if (interval->open && state == TASK_WAITING) {
		keep(finder, &stalls->open_wait, interval);
	} else if (interval->open ? state == TASK_BLOCKED || !stalls->longest[state]
				  : filter_has_time(finder->filter, interval->end_ns)) {
		// A sleep that nothing ended has no story, so any other comes before it.
		if (interval_ns(interval) <= stalls->longest_ns[state])
			return;
		stalls->longest_ns[state] = interval_ns(interval);
		keep(finder, &stalls->longest[state], interval);
	}
}

void stall_finder_init(struct stall_finder *finder, struct context *context)
{
	*finder = (struct stall_finder){.filter = context->filter};
	model_observe(context->model, &(struct observer){finder, .interval = on_interval});
}

void stall_finder_deinit(struct stall_finder *finder)
{
	free(finder->by_task.items);
	arena_deinit(&finder->arena);
}

const struct interval *stall_finder_longest(struct stall_finder *finder, const struct task *task,
					    enum task_state state)
{
	const struct task_stalls *stalls = &ARRAY_AT(finder->by_task, task->index);

	if (state == TASK_WAITING && interval_ns(stalls->open_wait) > stalls->longest_ns[state])
		return stalls->open_wait;
	return stalls->longest[state];
}
