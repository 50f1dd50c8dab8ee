#include "causes/common/stalls.h"

static void keep(struct stalls *self, struct stall_record **slot, const struct interval *interval,
		 const struct resolution *resolved)
{
	struct stall_record record = {.interval = *interval};
	struct waker *waker = &record.interval.waker;

	record.interval.task = record.interval.task->original;
	waker->task = waker->task ? waker->task->original : NULL;
	SEGMENTS_EACH(segment, resolved) {
		if (!segment->culprit || segment->cause == CAUSE_SOFTIRQ)
			continue;

		int64_t *ns = &ARRAY_AT(self->by_culprit, segment->culprit->index);

		if ((*ns += segment_ns(segment)) > record.culprit_ns) {
			record.culprit = segment->culprit->original;
			record.culprit_ns = *ns;
		}
	}
	SEGMENTS_EACH(segment, resolved)
		if (segment->culprit)
			ARRAY_AT(self->by_culprit, segment->culprit->index) = 0;
	if (!*slot)
		*slot = ARENA_NEW(&self->arena, struct stall_record);
	**slot = record;
}

static inline void consider(struct stalls *self, const struct interval *interval,
			    const struct resolution *resolved)
{
	enum task_state state = interval->state;

	if (state == TASK_RUNNING || state == TASK_UNKNOWN ||
	    interval->end_ns < self->filter->from_ns || interval->start_ns > self->filter->to_ns)
		return;

	struct task_stalls *own = &ARRAY_AT(self->by_task, interval->task_index);

	if (state == TASK_WAITING)
		own->last_wait_end_ns = interval->end_ns;
	if (LIKELY(interval_ns(interval) <= own->longest_ns[state] && !interval->open) ||
	    !filter_has_cpu(self->filter, interval->cpu) ||
	    !filter_has_cgroup(self->filter, interval->cgroup))
		return;
	if (interval->open && state == TASK_WAITING) {
		keep(self, &own->open_wait, interval, resolved);
	} else if (interval->open ? state == TASK_BLOCKED || !own->longest[state]
				  : filter_has_time(self->filter, interval->end_ns)) {
		// A sleep that nothing ended has no story, so any other comes before it.
		if (interval_ns(interval) <= own->longest_ns[state])
			return;
		own->longest_ns[state] = interval_ns(interval);
		keep(self, &own->longest[state], interval, resolved);
	}
}

static void on_batch(void *context, const struct interval_batch *batch)
{
	struct stalls *self = context;

	RESOLUTIONS_EACH(interval, resolution, batch) {
		if (UNLIKELY(batch->has_cold_tasks))
			ARRAY_PREFETCH(self->by_task,
				       interval_ahead(batch, interval, 3)->task_index);
		consider(self, interval, resolution);
	}
}

static void init(void *self, struct facts *facts)
{
	((struct stalls *)self)->filter = facts->filter;
	resolver_listen_in_batches(resolver_of(facts), on_batch, self);
}

static void deinit(void *context)
{
	struct stalls *self = context;

	free(self->by_task.items);
	free(self->by_culprit.items);
	arena_deinit(&self->arena);
}

struct stalls *stalls_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct stalls), .init = init, .deinit = deinit, .is_redone = true};

	return facts_get(facts, &fact);
}

const struct interval *stalls_longest(struct stalls *stalls, const struct task *task,
				      enum task_state state)
{
	const struct task_stalls *own = task_stalls_of(stalls, task);

	if (state == TASK_WAITING && own->open_wait &&
	    interval_ns(&own->open_wait->interval) > own->longest_ns[state])
		return &own->open_wait->interval;
	return own->longest[state] ? &own->longest[state]->interval : NULL;
}
