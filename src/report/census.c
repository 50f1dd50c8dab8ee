#include "report/census.h"

static int64_t length_of(const struct interval *interval)
{
	return interval->end_ns - interval->start_ns;
}

static void keep_if_long(struct census *census, struct task_census *task,
			 const struct interval *stall)
{
	size_t first = stall->state == TASK_BLOCKED ? WAITS_KEPT_PER_TASK : 0;
	size_t at = MAX(first, WAITS_KEPT_PER_TASK - 1);

	if (UNLIKELY(!task->longest))
		task->longest = arena_alloc(&census->arena, STALLS_KEPT_PER_TASK * sizeof(*stall));
	if (LIKELY(length_of(stall) <= length_of(&task->longest[at])))
		return;
	for (; at > first && length_of(&task->longest[at - 1]) < length_of(stall); at--)
		task->longest[at] = task->longest[at - 1];
	task->longest[at] = *stall;
}

static void on_interval(void *self, const struct interval *interval)
{
	struct census *census = self;
	const struct filter *filter = census->context->filter;

	if (interval->end_ns < filter->from_ns || interval->start_ns > filter->to_ns ||
	    !filter_has_cpu(filter, interval->cpu))
		return;

	struct task_census *task = &ARRAY_AT(census->by_task, interval->task->index);
	int64_t clipped_ns = filter_clip(filter, interval->start_ns, interval->end_ns);

	task->present = true;
	census->intervals++;
	if (interval->state == TASK_RUNNING) {
		accumulate(&task->run_ns, clipped_ns);
		task->slices++;
		task->cpus |= UINT64_C(1) << (interval->cpu & 63);
	} else if (interval->state == TASK_WAITING || interval->state == TASK_BLOCKED) {
		accumulate(&task->wait_ns, interval->state == TASK_WAITING ? clipped_ns : 0);
		if (interval->open || filter_has_time(filter, interval->end_ns))
			keep_if_long(census, task, interval);
	}
}

static void add_durations(struct task_census *task, enum duration_kind kind, int64_t count,
			  int64_t min_ns, int64_t max_ns)
{
	__typeof__(task->durations[0]) *seen = &task->durations[kind];

	seen->min_ns = seen->count ? MIN(seen->min_ns, min_ns) : min_ns;
	seen->max_ns = MAX(seen->max_ns, max_ns);
	seen->count += count;
	task->present = true;
}

static void on_duration(void *self, enum duration_kind kind, const struct task *task,
			int64_t end_ns UNUSED, int64_t duration_ns)
{
	add_durations(&ARRAY_AT(((struct census *)self)->by_task, task->index), kind, 1,
		      duration_ns, duration_ns);
}

void census_init(struct census *census, struct context *context)
{
	*census = (struct census){context, {on_duration, census, context->filter}};
	model_observe(context->model, &(struct observer){census, .interval = on_interval});
	duration_source_observe(&census->source, context->model);
}

void census_deinit(struct census *census)
{
	duration_source_deinit(&census->source);
	free(census->by_task.items);
	arena_deinit(&census->arena);
}

void task_census_merge(struct task_census *into, const struct task_census *from)
{
	accumulate(&into->run_ns, from->run_ns);
	accumulate(&into->wait_ns, from->wait_ns);
	into->slices += from->slices;
	into->cpus |= from->cpus;
	for (enum duration_kind kind = 0; kind < DURATION_KINDS; kind++)
		if (from->durations[kind].count)
			add_durations(into, kind, from->durations[kind].count,
				      from->durations[kind].min_ns, from->durations[kind].max_ns);
}
