#include "causes/common/resolved_log.h"

static void extend_life(struct resolved_log *self, const struct interval *interval,
			const struct resolution *resolution)
{
	struct logged_life *life = &ARRAY_AT(self->lives, interval->task_index);

	life->start_ns = life->end_ns ? life->start_ns : interval->start_ns;
	life->end_ns = MAX(life->end_ns, interval->end_ns);
	for (size_t i = 0; i < resolution->count; i++)
		life->causes |= 1U << resolution->segments[i].cause;
}

static void on_batch(void *context, const struct interval_batch *batch)
{
	struct resolved_log *self = context;

	RESOLUTIONS_EACH(interval, resolution, batch) {
		if (UNLIKELY(batch->has_cold_tasks)) {
			ARRAY_PREFETCH(self->lives, interval_ahead(batch, interval, 1)->task_index);
			interval_log_prefetch(self->log, batch, interval);
		}
		if (filter_clip(self->filter, interval->start_ns, interval->end_ns))
			extend_life(self, interval, resolution);
		else if (interval->end_ns != self->filter->from_ns || !resolution->is_woken_by_task)
			continue;
		interval_log_add(
			self->log, interval,
			&(struct sleep_context){.is_woken_by_task = resolution->is_woken_by_task},
			resolution->segments, resolution->count);
	}
}

static void init(void *context, struct facts *facts)
{
	struct resolved_log *self = context;

	self->filter = facts->filter;
	self->log = interval_log_create(facts->model);
	resolver_listen_in_batches(resolver_of(facts), on_batch, self);
}

static void deinit(void *context)
{
	struct resolved_log *self = context;

	interval_log_destroy(self->log);
	free(self->lives.items);
}

struct resolved_log *resolved_log_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct resolved_log),
					 .init = init,
					 .deinit = deinit,
					 .is_redone = true};

	return facts_get(facts, &fact);
}
