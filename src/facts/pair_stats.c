#include "facts/pair_stats.h"

void latency_stats_merge(struct latency_stats *into, const struct latency_stats *from)
{
	double before = (double)into->durations.count, added = (double)from->durations.count;
	double shift_ns = from->mean_ns - into->mean_ns;

	if (from->durations.count) {
		into->mean_ns += shift_ns * added / (before + added);
		into->squares +=
			from->squares + shift_ns * shift_ns * before * added / (before + added);
		if (!into->durations.count || from->durations.max > into->durations.max ||
		    (from->durations.max == into->durations.max &&
		     from->max.start_ns < into->max.start_ns))
			into->max = from->max;
	}
	histogram_merge(&into->durations, &from->durations);
	into->name = from->name;
	into->errors += from->errors;
	into->unmatched += from->unmatched;
	into->overlapped += from->overlapped;
	into->unfinished += from->unfinished;
	accumulate(&into->wait_ns, from->wait_ns);
	accumulate(&into->sleep_ns, from->sleep_ns);
	accumulate(&into->deliberate_ns, from->deliberate_ns);
	into->has_results |= from->has_results;
	into->lacks_split |= from->lacks_split;
}

// Of two that took as long, the earlier ranks higher.
static inline bool is_quicker(const struct pair *a, const struct pair *b)
{
	return pair_duration_ns(a) != pair_duration_ns(b)
		       ? pair_duration_ns(a) < pair_duration_ns(b)
		       : a->start_ns > b->start_ns;
}

void pair_heap_offer(pair_heap *heap, const struct pair *pair, size_t limit)
{
	size_t at = 0;

	if (UNLIKELY(heap->count < limit)) {
		at = heap->count;
		ARRAY_PUSH(*heap, *pair);
		for (; at && is_quicker(pair, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
			heap->items[at] = heap->items[(at - 1) / 2];
		heap->items[at] = *pair;
		return;
	}
	if (LIKELY(!is_quicker(&heap->items[0], pair)))
		return;
	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 is_quicker(&heap->items[child + 1], &heap->items[child]);
		if (!is_quicker(&heap->items[child], pair))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = *pair;
}

void slowest_offer(struct slowest *slowest, const struct pair *pair, size_t limit)
{
	pair_heap *heap = &slowest->of[pair->deliberate];

	if (UNLIKELY(!heap->count || heap->count < limit ||
		     pair_duration_ns(pair) >= pair_duration_ns(heap->items)))
		pair_heap_offer(heap, pair, limit);
}

void slowest_deinit(struct slowest *slowest)
{
	free(slowest->of[false].items);
	free(slowest->of[true].items);
}

void latency_collector_deinit(struct latency_collector *collector)
{
	ARRAY_EACH(stats, collector->all) {
		histogram_deinit(&(*stats)->durations);
		free((*stats)->slowest.items);
	}
	ARRAY_EACH(slowest, collector->slowest)
		slowest_deinit(slowest);
	free(collector->all.items);
	free(collector->slowest.items);
	map_deinit(&collector->by_key);
	arena_deinit(&collector->arena);
}

static RARE struct latency_stats *add_stats(struct latency_collector *collector, uint64_t key,
					    const struct pair_name *name, const struct task *task)
{
	struct latency_stats *stats = ARENA_NEW(&collector->arena, struct latency_stats);

	stats->name = name;
	stats->task = task;
	map_put(&collector->by_key, key, stats);
	ARRAY_PUSH(collector->all, stats);
	return stats;
}

struct latency_stats *latency_collector_stats(struct latency_collector *collector,
					      const struct pair_name *name, const struct task *task)
{
	task = collector->by_task ? task : NULL;

	uint64_t key = map_key_pair(task ? task->index + 1 : 0, name->index);

	return map_get(&collector->by_key, key) ?: add_stats(collector, key, name, task);
}

void latency_collector_add(struct latency_collector *collector, const struct pair *pair,
			   bool is_ranked)
{
	struct latency_stats *stats = latency_collector_stats(collector, pair->name, pair->task);

	if (UNLIKELY(pair->fate != PAIR_COMPLETE)) {
		++*(pair->fate == PAIR_UNFINISHED ? &stats->unfinished : &stats->unmatched);
		return;
	}

	int64_t duration_ns = pair_duration_ns(pair);
	double distance_ns = (double)duration_ns - stats->mean_ns;
	size_t ranking = collector->by_task && pair->task && filter_chooses_tasks(collector->filter)
				 ? pair->task->index + 1
				 : 0;

	if (duration_ns > stats->durations.max || !stats->durations.count)
		stats->max = *pair;
	histogram_add(&stats->durations, duration_ns);
	stats->mean_ns += distance_ns / (double)stats->durations.count;
	stats->squares += distance_ns * ((double)duration_ns - stats->mean_ns);
	stats->errors += pair->failed;
	stats->has_results |= pair->result != UNKNOWN;
	accumulate(&stats->deliberate_ns, pair->deliberate ? duration_ns : 0);
	if (pair->off.wait_ns == UNKNOWN) {
		stats->lacks_split = true;
	} else {
		accumulate(&stats->wait_ns, pair->off.wait_ns);
		accumulate(&stats->sleep_ns, pair->off.asleep_ns + pair->off.blocked_ns);
	}
	if (UNLIKELY(collector->ranks_each_name))
		pair_heap_offer(&stats->slowest, pair, SLOWEST_OF_NAME);
	if (is_ranked)
		slowest_offer(&ARRAY_AT(collector->slowest, ranking), pair,
			      collector->slowest_limit);
}
