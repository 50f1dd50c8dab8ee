#include "readers/perf/read_ahead.h"

void read_ahead_init(struct read_ahead *ahead, const struct attr_set *attrs,
		     struct offload *offload)
{
	*ahead = (struct read_ahead){.offload = offload};
	order_init(&ahead->order, attrs);
}

void read_ahead_deinit(struct read_ahead *ahead)
{
	pipeline_stop(&ahead->pipeline);
	for (size_t slot = 0; slot < READ_AHEAD_BATCHES; slot++) {
		struct merged_batch *merged = ahead->batches[slot];

		if (!merged)
			continue;
		order_release(&ahead->order, merged);
		free(merged->notes.items);
		free(merged->finished.items);
		free(merged);
		error_destroy(ahead->failures[slot]);
	}
	order_deinit(&ahead->order);
}

static bool fill(void *self, size_t slot)
{
	struct read_ahead *ahead = self;

	if (!ahead->batches[slot])
		ahead->batches[slot] = NEW(struct merged_batch);

	struct merged_batch *merged = ahead->batches[slot];

	ahead->failures[slot] = order_fill(&ahead->order, merged);
	return !ahead->failures[slot] && !merged->is_last && !merged->description;
}

struct error *read_ahead_next(struct read_ahead *ahead, struct merged_batch **out,
			      const struct merged_batch **upcoming)
{
	static const struct pipeline_stages stages = {READ_AHEAD_BATCHES, .lead_in = 8, fill};
	struct pipeline *pipeline = &ahead->pipeline;

	if (!pipeline->stages)
		pipeline_init(pipeline, &stages, ahead,
			      input_may_block(ahead->order.scanner.sections.items[0].input),
			      ahead->offload);

	size_t slot = pipeline_next(pipeline), after;

	*out = ahead->batches[slot];
	*upcoming = pipeline_peek(pipeline, &after) ? ahead->batches[after] : NULL;
	return TAKE(ahead->failures[slot]);
}
