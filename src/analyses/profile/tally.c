#include "analyses/profile/tally.h"

void profile_tally_deinit(struct profile_tally *tally)
{
	ARRAY_EACH(meter, tally->meters)
		map_deinit(&(*meter)->buckets);
	intern_deinit(&tally->meter_names);
	intern_deinit(&tally->entry_keys);
	intern_deinit(&tally->stacks);
	free(tally->meters.items);
	free(tally->buckets.items);
	free(tally->entry_places.items);
	free(tally->sites.items);
	free(tally->stack_amounts.items);
	map_deinit(&tally->sums);
	buffer_deinit(&tally->key);
	arena_deinit(&tally->arena);
}

struct meter *profile_tally_meter(struct profile_tally *tally, struct str name)
{
	uint32_t id = intern_id(&tally->meter_names, name);
	struct meter **meter = &ARRAY_AT(tally->meters, id);

	if (!*meter) {
		*meter = ARENA_NEW(&tally->arena, struct meter);
		(*meter)->index = id;
		(*meter)->name = intern_text(&tally->meter_names, id);
	}
	return *meter;
}

int64_t meter_time_ns(const struct meter *meter, struct amount amount)
{
	struct str name = meter->name;

	str_cut(name, ":", &name, NULL);
	if (str_starts(name, "cpu-clock") || str_starts(name, "task-clock") ||
	    str_is(name, OFF_CPU_METER) || str_is(name, "offcpu-time"))
		return known_if(!meter->lacks_periods, amount.period);

	// Only cycles tick all the time that a CPU runs, so only their rate tells time.
	bool is_cycles = str_is(name, "cycles") || str_is(name, "cpu-cycles") ||
			 str_is(name, "ref-cycles") || str_contains(name, "/cycles/") ||
			 str_contains(name, "/cpu-cycles/") || str_starts(name, "cycles/");
	double time_ns = (double)amount.samples * NS_PER_S / (double)MAX(meter->rate_hz, 1);

	return is_cycles && meter->rate_hz && time_ns < 0x1p63 ? (int64_t)time_ns : UNKNOWN;
}

static struct bucket *bucket_for(struct profile_tally *tally, const struct observation *seen)
{
	const struct choices *choices = tally->choices;
	struct meter *meter = seen->meter;
	struct bucket *last = meter->last_bucket;
	// A task is judged at the end, by its last name.
	bool needs_task =
		choices->by_task || choices->wants_stacks || filter_chooses_tasks(tally->filter);
	const struct task *task = needs_task ? seen->task : NULL;
	int32_t cpu = choices->by_cpu ? seen->cpu : NO_ID;

	if (LIKELY(last && last->task == task && last->cpu == cpu))
		return last;

	uint64_t key = map_key_pair((uint32_t)cpu, task ? task->index + 1 : 0);
	struct bucket *bucket = map_get(&meter->buckets, key);

	if (!bucket) {
		bucket = ARENA_NEW(&tally->arena, struct bucket);
		*bucket = (struct bucket){(uint32_t)tally->buckets.count, meter, cpu, task};
		ARRAY_PUSH(tally->buckets, bucket);
		map_put(&meter->buckets, key, bucket);
	}
	return meter->last_bucket = bucket;
}

static void add_key_part(struct buffer *key, bool is_chosen, struct str name)
{
	if (!is_chosen)
		return;
	buffer_write(key, &name.length, sizeof(name.length));
	buffer_str(key, name);
}

static uint32_t entry_for(struct profile_tally *tally, uint32_t place_id)
{
	const struct choices *choices = tally->choices;
	const struct place *place = &tally->catalog->places.items[place_id];

	if (!choices_have_place(choices, place))
		return NO_ENTRY;
	tally->key.length = 0;
	add_key_part(&tally->key, choices->by_binary, place->binary->name);
	add_key_part(&tally->key, choices->by_module, place->binary->module);
	add_key_part(&tally->key, choices->by_symbol, place->symbol);

	uint32_t entry = intern_id(&tally->entry_keys, buffer_view(&tally->key));

	if (entry == tally->entry_places.count)
		ARRAY_PUSH(tally->entry_places, place_id);
	return entry;
}

static void find_sums(struct profile_tally *tally, struct site *site, struct bucket *bucket)
{
	uint64_t key = map_key_pair(bucket->index, site->entry);

	site->bucket = bucket;
	if ((site->sums = map_get(&tally->sums, key)))
		return;
	site->sums = ARENA_NEW(&tally->arena, struct entry_sums);
	*site->sums = (struct entry_sums){bucket, site->entry};
	map_put(&tally->sums, key, site->sums);
}

// Returns whether the filters show any frame.
static bool add_frames(struct profile_tally *tally, struct bucket *bucket,
		       const struct observation *seen, struct amount amount)
{
	uint64_t number = ++tally->sample_number;
	struct site *sites = tally->sites.items, *leaf = &sites[seen->stack.ids[seen->leaf]];
	bool is_shown = false;

	for (const uint32_t *id = seen->stack.ids, *end = id + seen->stack.count; id < end; id++) {
		struct site *site = &sites[*id];

		if (site->bucket != bucket) {
			if (site->entry == NO_ENTRY)
				continue;
			find_sums(tally, site, bucket);
		}

		struct entry_sums *sums = site->sums;

		if (sums->last_sample != number)
			amount_add(&sums->total, amount);
		sums->last_sample = number;
		is_shown = true;
	}
	accumulate(&leaf->samples, amount.samples);
	if (leaf->entry != NO_ENTRY)
		amount_add(&leaf->sums->self, amount);
	return is_shown;
}

static void add_stack(struct profile_tally *tally, const struct bucket *bucket,
		      struct place_list stack, struct amount amount)
{
	tally->key.length = 0;
	buffer_write(&tally->key, &bucket->index, sizeof(bucket->index));
	buffer_write(&tally->key, stack.ids, stack.count * sizeof(*stack.ids));

	uint32_t id = intern_id(&tally->stacks, buffer_view(&tally->key));

	amount_add(&ARRAY_AT(tally->stack_amounts, id), amount);
}

void profile_tally_add(struct profile_tally *tally, const struct observation *seen)
{
	struct meter *meter = seen->meter;
	struct bucket *bucket = bucket_for(tally, seen);
	struct amount amount = {seen->amount.samples, MAX(seen->amount.period, 0)};
	int64_t period =
		LIKELY(amount.samples == 1) ? amount.period : amount.period / amount.samples;

	// Periods too large to add up are as good as unknown.
	if (UNLIKELY(seen->amount.period == UNKNOWN ||
		     amount.period > INT64_MAX - meter->all.period)) {
		meter->lacks_periods = true;
		amount.period = 0;
	}
	meter->periods_vary |= meter->all.samples && period != meter->sample_period;
	meter->sample_period = period;
	amount_add(&meter->all, amount);
	amount_add(&bucket->all, amount);
	if (!filter_has_cpu(tally->filter, seen->cpu))
		return;
	while (UNLIKELY(tally->sites.count < tally->catalog->places.count))
		ARRAY_PUSH(tally->sites,
			   (struct site){entry_for(tally, (uint32_t)tally->sites.count)});
	if (add_frames(tally, bucket, seen, amount) && tally->choices->wants_stacks)
		add_stack(tally, bucket, seen->stack, amount);
}
