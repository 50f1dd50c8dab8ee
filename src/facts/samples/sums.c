#include "facts/samples/sums.h"

#define NO_ENTRY UINT32_MAX

struct event_buckets {
	struct map by_key;
	struct bucket *last[2]; // by idleness
};

// What is kept for each place.
struct site {
	const struct bucket *bucket; // that the next two are for
	struct entry_sums *sums; // NULL if the filters hide the place
	struct task_usage *usage;
	uint32_t entry;
	bool is_unnamed;
};

void sample_sums_deinit(struct sample_sums *self)
{
	ARRAY_EACH(buckets, self->by_event)
		map_deinit(&buckets->by_key);
	intern_deinit(&self->event_names);
	intern_deinit(&self->entry_keys);
	free(self->by_event.items);
	free(self->buckets.items);
	free(self->entries.items);
	free(self->sites.items);
	free(self->frames.items);
	map_deinit(&self->sums);
	map_deinit(&self->usages);
	stack_tree_deinit(&self->stacks);
	buffer_deinit(&self->key);
	arena_deinit(&self->arena);
}

struct sampled_event *sample_sums_event(struct sample_sums *self, struct str name)
{
	uint32_t id = intern_id(&self->event_names, name);
	struct sampled_event **event = &ARRAY_AT(self->facts->events, id);

	if (!*event) {
		*event = ARENA_NEW(&self->arena, struct sampled_event);
		(*event)->index = id;
		(*event)->name = intern_text(&self->event_names, id);
		(*event)->unit = event_unit_of(name);
		ARRAY_PUSH(self->by_event, (struct event_buckets){0});
	}
	return *event;
}

static struct bucket *bucket_for(struct sample_sums *self, const struct observation *seen)
{
	const struct samples_request *request = self->request;
	struct event_buckets *buckets = &self->by_event.items[seen->event->index];
	struct bucket **last = &buckets->last[seen->is_idle];
	// A task is judged at the end, by its last name.
	bool needs_task =
		request->by.task || request->keeps_stacks || filter_chooses_tasks(self->filter);
	const struct task *task = needs_task ? seen->task : NULL;
	int32_t cpu = request->by.cpu ? seen->cpu : NO_ID;

	if (LIKELY(*last && (*last)->task == task && (*last)->cpu == cpu))
		return *last;

	uint64_t key = map_key_pair((uint32_t)cpu << 1 | seen->is_idle, task ? task->index + 1 : 0);
	struct bucket *bucket = map_get(&buckets->by_key, key);

	if (!bucket) {
		bucket = ARENA_NEW(&self->arena, struct bucket);
		*bucket = (struct bucket){.index = (uint32_t)self->buckets.count,
					  .event = seen->event,
					  .cpu = cpu,
					  .task = task,
					  .is_idle = seen->is_idle};
		ARRAY_PUSH(self->buckets, bucket);
		map_put(&buckets->by_key, key, bucket);
	}
	return *last = bucket;
}

static void add_key_part(struct buffer *key, bool is_chosen, struct str name)
{
	if (!is_chosen)
		return;
	buffer_write(key, &name.length, sizeof(name.length));
	buffer_str(key, name);
}

static uint32_t entry_for(struct sample_sums *self, uint32_t place_id)
{
	const struct samples_request *request = self->request;
	const struct place *place = &self->facts->catalog->places.items[place_id];

	if (request->has_place && !request->has_place(request->chooser, place))
		return NO_ENTRY;
	self->key.length = 0;
	add_key_part(&self->key, request->by.binary, place->binary->name);
	add_key_part(&self->key, request->by.module, place->binary->module);
	add_key_part(&self->key, request->by.symbol, place->symbol);
	add_key_part(&self->key, request->by.line, place->file);
	if (request->by.line)
		buffer_write(&self->key, &place->line, sizeof(place->line));

	uint32_t entry = intern_id(&self->entry_keys, buffer_view(&self->key));

	if (entry == self->entries.count)
		ARRAY_PUSH(self->entries, (struct entry){place_id});
	self->entries.items[entry].is_inlined |= place->is_inlined;
	return entry;
}

static RARE void add_sites(struct sample_sums *self)
{
	const struct catalog *catalog = self->facts->catalog;

	for (uint32_t id = (uint32_t)self->sites.count; id < catalog->places.count; id++)
		ARRAY_PUSH(self->sites,
			   (struct site){.entry = entry_for(self, id),
					 .is_unnamed = !catalog->places.items[id].symbol.data});
}

static struct task_usage *usage_for(struct sample_sums *self, const struct task *task,
				    const struct binary *binary)
{
	uint64_t key = map_key_pair(task ? task->index + 1 : 0, binary->id);
	struct task_usage *usage = map_get(&self->usages, key);

	if (!usage) {
		usage = ARENA_NEW(&self->arena, struct task_usage);
		*usage = (struct task_usage){task, {binary}};
		map_put(&self->usages, key, usage);
	}
	return usage;
}

static NEVER_INLINE void bind_site(struct sample_sums *self, uint32_t place, struct bucket *bucket)
{
	struct site *site = &self->sites.items[place];
	const struct task *task = filter_chooses_tasks(self->filter) ? bucket->task : NULL;
	uint64_t key = map_key_pair(bucket->index, site->entry);

	site->bucket = bucket;
	if (!site->usage || site->usage->task != task)
		site->usage =
			usage_for(self, task, self->facts->catalog->places.items[place].binary);
	if (site->entry == NO_ENTRY || (site->sums = map_get(&self->sums, key)))
		return;
	site->sums = ARENA_NEW(&self->arena, struct entry_sums);
	*site->sums = (struct entry_sums){bucket, site->entry};
	map_put(&self->sums, key, site->sums);
}

// Returns whether the filters show any frame.
static bool add_frames(struct sample_sums *self, struct bucket *bucket,
		       const struct observation *seen, struct sample_sum sum)
{
	uint64_t number = ++self->sample_number;
	struct site *sites = self->sites.items, *leaf = &sites[seen->stack.ids[seen->leaf]];
	const uint32_t *end = seen->stack.ids + seen->stack.count;
	bool is_shown = false;

	for (const uint32_t *id = seen->stack.ids + seen->foreign; id < end; id++) {
		if (UNLIKELY(sites[*id].bucket != bucket))
			bind_site(self, *id, bucket);

		struct entry_sums *sums = sites[*id].sums;

		if (!sums)
			continue;
		if (sums->last_sample != number)
			sample_sum_add(&sums->total, sum);
		sums->last_sample = number;
		is_shown = true;
	}
	accumulate(&leaf->usage->usage.samples, sum.samples);
	if (leaf->is_unnamed)
		accumulate(&leaf->usage->usage.unnamed_samples, sum.samples);
	if (leaf->sums)
		sample_sum_add(&leaf->sums->self, sum);
	return is_shown;
}

static void add_stack(struct sample_sums *self, const struct bucket *bucket,
		      struct place_list stack, struct sample_sum sum)
{
	frame_list *frames = &self->frames;

	ARRAY_RESERVE(*frames, stack.count + 1);
	frames->items[0] = bucket->index;
	for (size_t i = 0; i < stack.count; i++)
		frames->items[stack.count - i] = stack.ids[i];
	frames->count = stack.count + 1;
	stack_tree_add(&self->stacks, frames, sum);
}

void sample_sums_add(struct sample_sums *self, const struct observation *seen)
{
	struct sampled_event *event = seen->event;
	struct bucket *bucket = bucket_for(self, seen);
	struct sample_sum sum = {seen->sum.samples, MAX(seen->sum.period, 0)};
	int64_t period = LIKELY(sum.samples == 1) ? sum.period : sum.period / sum.samples;

	// Periods too large to add up are as good as unknown.
	if (UNLIKELY(seen->sum.period == UNKNOWN || sum.period > INT64_MAX - event->all.period)) {
		event->lacks_periods = true;
		sum.period = 0;
	}
	event->periods_vary |= event->all.samples && period != event->last_period;
	event->last_period = period;
	sample_sum_add(&event->all, sum);
	sample_sum_add(&bucket->all, sum);
	if (!filter_has_cpu(self->filter, seen->cpu))
		return;
	if (UNLIKELY(self->sites.count < self->facts->catalog->places.count))
		add_sites(self);
	if (add_frames(self, bucket, seen, sum) && self->request->keeps_stacks)
		add_stack(self, bucket, seen->stack, sum);
}
