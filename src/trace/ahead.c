#include "trace/ahead.h"

#include "base/pipeline.h"

// A batch that keeps more alive than this is not run ahead of, which bounds the ring's memory.
enum { SLOTS = 32, MOST_KEPT_BYTES = 2 << 20 };

// A batch, and the reader's trace as it was after it.
struct slot {
	struct batch batch;
	struct kept kept;
	struct error *failure;
	ARRAY(struct event_type *) new_types;
	struct anomaly anomalies[ANOMALY_KIND_COUNT];
	int64_t machine_cpus;
	double progress;
	bool is_broken, has_stacks;
};

struct ahead {
	struct trace *own;
	struct slot *slots[SLOTS]; // each is made at first need
	size_t types_passed;
	struct pipeline pipeline;
	int64_t counts_passed[ANOMALY_KIND_COUNT];
};

static void release(struct kept *kept)
{
	while (kept->blocks.count)
		free(kept->blocks.items[--kept->blocks.count]);
	kept->bytes = 0;
}

static bool fill(void *self, size_t number)
{
	struct ahead *ahead = self;
	struct trace *own = ahead->own;

	if (!ahead->slots[number])
		ahead->slots[number] = NEW(struct slot);

	struct slot *slot = ahead->slots[number];

	release(&slot->kept);
	batch_clear(&slot->batch);
	slot->failure = own->reader->next(own, &slot->batch);
	if (!slot->failure && pipeline_runs_ahead(&ahead->pipeline))
		own->reader->keep(own, &slot->kept);
	slot->new_types.count = 0;
	while (ahead->types_passed < own->types.count)
		ARRAY_PUSH(slot->new_types, own->types.items[ahead->types_passed++]);
	memcpy(slot->anomalies, own->anomalies, sizeof(slot->anomalies));
	slot->machine_cpus = own->machine_cpus;
	slot->progress = own->progress;
	slot->is_broken = own->is_broken;
	slot->has_stacks = own->has_stacks;
	return !slot->failure && !slot->batch.is_last && slot->kept.bytes <= MOST_KEPT_BYTES;
}

struct trace *ahead_create(struct trace *own)
{
	static const struct pipeline_stages stages = {SLOTS, .lead_in = 8, fill};
	struct ahead *ahead = NEW(struct ahead);
	struct trace *trace = NEW(struct trace);

	*trace = *own;
	trace->ahead = ahead;
	trace->state = NULL;
	trace->arena = (struct arena){0};
	trace->types = (typeof(trace->types)){0};
	ARRAY_EACH(type, own->types)
		ARRAY_PUSH(trace->types, *type);
	own->recorded_cpus = (typeof(own->recorded_cpus)){0};
	own->build_ids = (typeof(own->build_ids)){0};
	own->cgroup_paths = (struct map){0};
	ahead->own = own;
	ahead->types_passed = own->types.count;
	for (size_t kind = 0; kind < ANOMALY_KIND_COUNT; kind++)
		ahead->counts_passed[kind] = own->anomalies[kind].count;
	pipeline_init(&ahead->pipeline, &stages, ahead, input_may_block(own->input),
		      own->request.offload);
	return trace;
}

void ahead_pause(struct ahead *ahead)
{
	pipeline_stop(&ahead->pipeline);
}

void ahead_stop(struct ahead *ahead)
{
	ahead_pause(ahead);
	for (size_t number = 0; number < SLOTS; number++) {
		SCOPED_FREE struct slot *slot = TAKE(ahead->slots[number]);

		if (!slot)
			continue;
		release(&slot->kept);
		free(slot->kept.blocks.items);
		free(slot->new_types.items);
		error_destroy(slot->failure);
	}
	trace_stop(ahead->own);
}

void ahead_destroy(struct ahead *ahead)
{
	if (!ahead)
		return;
	ahead_stop(ahead);
	trace_destroy(ahead->own);
	free(ahead);
}

// The model counts anomalies too, so the reader's are added and not copied.
static void pass_on_notes(struct trace *trace, const struct slot *slot)
{
	int64_t *passed = trace->ahead->counts_passed;

	for (size_t kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		if (LIKELY(slot->anomalies[kind].count == passed[kind]))
			continue;
		trace_count(trace, kind, slot->anomalies[kind].count - passed[kind]);
		passed[kind] = slot->anomalies[kind].count;
		if (!trace->anomalies[kind].first.data)
			trace->anomalies[kind].first = slot->anomalies[kind].first;
	}
	ARRAY_EACH(type, slot->new_types)
		ARRAY_PUSH(trace->types, *type);
	trace->machine_cpus = slot->machine_cpus;
	trace->progress = slot->progress;
	trace->is_broken |= slot->is_broken;
	trace->has_stacks |= slot->has_stacks;
}

struct error *ahead_next(struct trace *trace, struct batch *batch)
{
	struct ahead *ahead = trace->ahead;
	struct slot *slot;
	size_t after;

	do {
		slot = ahead->slots[pipeline_next(&ahead->pipeline)];
		pass_on_notes(trace, slot);
	} while (!slot->batch.count && !slot->batch.is_last && !slot->failure);
	batch->events = slot->batch.events;
	batch->count = slot->batch.count;
	batch->is_regular = slot->batch.is_regular;
	batch->is_last = slot->batch.is_last;
	if (pipeline_peek(&ahead->pipeline, &after))
		batch->upcoming = ahead->slots[after]->batch.events;
	return TAKE(slot->failure);
}
