#include "facts/longest_stalls.h"

static bool is_longer(const struct interval *a, const struct interval *b)
{
	return a->end_ns - a->start_ns > b->end_ns - b->start_ns;
}

static void offer(interval_list *list, const struct interval *stall)
{
	if (UNLIKELY(list->count < LONGEST_STALLS))
		ARRAY_PUSH(*list, *stall);
	else if (LIKELY(!is_longer(stall, &list->items[list->count - 1])))
		return;

	size_t at = list->count - 1;

	for (; at && is_longer(stall, &list->items[at - 1]); at--)
		list->items[at] = list->items[at - 1];
	list->items[at] = *stall;
}

static inline void consider(struct longest_stalls *self, const struct interval *stall)
{
	const struct filter *filter = self->filter;

	if ((stall->state == TASK_WAITING || stall->state == TASK_BLOCKED) &&
	    stall->end_ns > stall->start_ns && filter_has_cpu(filter, stall->cpu) &&
	    (stall->open ? filter_clip(filter, stall->start_ns, stall->end_ns) > 0
			 : filter_has_time(filter, stall->end_ns)))
		offer(&ARRAY_AT(self->lists, filter_chooses_tasks(filter) ? stall->task_index : 0),
		      stall);
}

static void on_batch(void *self, const struct interval_batch *batch)
{
	for (const struct interval *interval = batch->first; interval < batch->end; interval++)
		consider(self, interval);
}

static void init(void *self, struct facts *facts)
{
	((struct longest_stalls *)self)->filter = facts->filter;
	model_observe(facts->model, &(struct observer){self, .intervals = on_batch});
}

static void deinit(void *context)
{
	struct longest_stalls *self = context;

	ARRAY_EACH(list, self->lists)
		free(list->items);
	free(self->lists.items);
}

struct longest_stalls *longest_stalls_of(struct facts *facts)
{
	static const struct fact kind = {
		.size = sizeof(struct longest_stalls), .init = init, .deinit = deinit};

	return facts_get(facts, &kind);
}

interval_list longest_stalls_list(const struct longest_stalls *self)
{
	interval_list longest = {0};

	ARRAY_EACH(list, self->lists)
		ARRAY_EACH(stall, *list)
			if (filter_has_task(self->filter, stall->task))
				offer(&longest, stall);
	return longest;
}
