#include "trace/sorter.h"

// The memory budget.
enum {
	WAITING_BYTES = 7 << 20,
	STREAMS_BYTES = 16 << 20, // shared among them
	LARGEST_STREAM_BYTES = 64 << 10, // so that those of a few CPUs stay in the cache
	SMALLEST_STREAM_BYTES = 1 << 10,
	RETIRED_BYTES = 1 << 20, // a batch ends early once it keeps this much alive
};

enum {
	// Two for each CPU is the most that a real recording needs. Past this, order suffers, which
	// is counted, and memory does not.
	MOST_LANES = 4096,

	// With more than this, one CPU seldom has several events in a row.
	FEW_LANES = 16,
};

static const struct event *end_of_stretch(const struct event *at, const struct event *end)
{
	while (at < end && ++at < end && at[-1].time_ns <= at->time_ns)
		continue;
	return at;
}

static void merge_two(const struct event *a, const struct event *b, const struct event *b_end,
		      struct event *out)
{
	const struct event *a_end = b;

	while (a < a_end && b < b_end) {
		bool from_b = b->time_ns < a->time_ns;

		*out++ = *(from_b ? b : a);
		a += !from_b;
		b += from_b;
	}
	memcpy(out, a, (size_t)(a_end - a) * sizeof(*a));
	memcpy(out + (a_end - a), b, (size_t)(b_end - b) * sizeof(*b));
}

void events_sort(event_list *events, event_list *spare)
{
	for (size_t merges = 2; merges > 1 && events->count;) {
		const struct event *start = events->items, *end = start + events->count;
		event_list unsorted = *events;

		merges = 0;
		for (const struct event *at = start; at < end; merges++) {
			const struct event *middle = end_of_stretch(at, end),
					   *next = end_of_stretch(middle, end);

			if (at == start && middle == end)
				return;
			ARRAY_RESERVE(*spare, events->count);
			merge_two(at, middle, next, spare->items + (at - start));
			at = next;
		}
		*events = (event_list){spare->items, unsorted.count, spare->capacity};
		*spare = unsorted;
	}
}

void sorter_init(struct sorter *sorter, const struct sorter_ops *ops, void *self, size_t streams)
{
	*sorter = (struct sorter){
		.ops = ops, .self = self, .settled_ns = ops->split ? 0 : MERGE_ENDED};
	merge_reset(&sorter->merge, streams);
	merge_start(&sorter->merge);
}

static void free_retired(struct sorter *sorter)
{
	while (sorter->retired.count)
		free(sorter->retired.items[--sorter->retired.count]);
	sorter->retired_bytes = 0;
}

void sorter_deinit(struct sorter *sorter, void (*destroy)(void *chunk))
{
	ARRAY_EACH(waiting, sorter->waiting)
		if (destroy)
			destroy(waiting->chunk);
	ARRAY_EACH(lane, sorter->lanes)
		if (destroy && lane->chunk)
			destroy(lane->chunk);
	free_retired(sorter);
	free(sorter->retired.items);
	free(sorter->waiting.items);
	free(sorter->lanes.items);
	merge_deinit(&sorter->merge);
}

void sorter_retire(struct sorter *sorter, void *memory, size_t bytes)
{
	if (!memory)
		return;
	ARRAY_PUSH(sorter->retired, memory);
	sorter->retired_bytes += bytes;
	sorter->ends_batch |= sorter->retired_bytes >= RETIRED_BYTES;
}

// Earlier batches may point into it too, but they are given up first.
void sorter_keep(struct sorter *sorter, struct kept *kept)
{
	ARRAY_EACH(memory, sorter->retired)
		ARRAY_PUSH(kept->blocks, *memory);
	kept->bytes += sorter->retired_bytes;
	sorter->retired.count = 0;
}

size_t sorter_stream_bytes(size_t streams)
{
	return MAX(MIN(STREAMS_BYTES / (streams + 1), LARGEST_STREAM_BYTES), SMALLEST_STREAM_BYTES);
}

void sorter_add_stream(struct sorter *sorter, void *stream, int64_t first_ns)
{
	merge_enter(&sorter->merge, sorter->lanes.count, first_ns);
	ARRAY_PUSH(sorter->lanes, (struct lane){.chunk = stream});
}

int64_t sorter_start_streams(struct sorter *sorter)
{
	merge_start(&sorter->merge);
	return merge_first_time(&sorter->merge);
}

bool sorter_can_hold(const struct sorter *sorter, size_t bytes)
{
	return sorter->waiting_bytes + bytes <= WAITING_BYTES;
}

static bool comes_before(const struct waiting_chunk *a, const struct waiting_chunk *b)
{
	return a->first_ns != b->first_ns ? a->first_ns < b->first_ns : a->rank < b->rank;
}

void sorter_add_chunk(struct sorter *sorter, struct waiting_chunk chunk)
{
	size_t at = sorter->waiting.count;

	ARRAY_PUSH(sorter->waiting, chunk);

	struct waiting_chunk *heap = sorter->waiting.items;

	for (; at && comes_before(&chunk, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = chunk;
	sorter->waiting_bytes += chunk.held_bytes;
}

static void drop_first_waiting(struct sorter *sorter)
{
	struct waiting_chunk *heap = sorter->waiting.items, last = heap[--sorter->waiting.count];
	size_t at = 0, count = sorter->waiting.count;

	sorter->waiting_bytes -= heap->held_bytes;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &last))
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
}

// The usual case: the lane continues a buffer, whose last chunk has just left the right slot free.
static bool reuse_slot(struct sorter *sorter, struct lane lane)
{
	struct lane *lanes = sorter->lanes.items;
	size_t low = 0, high = sorter->lanes.count;

	if (!sorter->ended_lanes || 2 * sorter->ended_lanes > high ||
	    !merge_can_resume(&sorter->merge, lane.run.next->time_ns))
		return false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (lanes[middle].rank < lane.rank)
			low = middle + 1;
		else
			high = middle;
	}
	low -= low && !lanes[low - 1].chunk;
	if (low == sorter->lanes.count || lanes[low].chunk)
		return false;
	lanes[low] = lane;
	sorter->ended_lanes--;
	merge_advance(&sorter->merge, low, lane.run.next->time_ns);
	return true;
}

// Equal times go by slot, so a new slot renumbers the lanes.
static void insert_lane(struct sorter *sorter, struct lane lane)
{
	size_t count = 0, at;

	if (reuse_slot(sorter, lane))
		return;
	ARRAY_RESERVE(sorter->lanes, sorter->lanes.count + 1);

	struct lane *lanes = sorter->lanes.items;

	for (at = 0; at < sorter->lanes.count; at++)
		if (lanes[at].chunk)
			lanes[count++] = lanes[at];
	for (at = count; at && lanes[at - 1].rank > lane.rank; at--)
		lanes[at] = lanes[at - 1];
	lanes[at] = lane;
	sorter->lanes.count = ++count;
	sorter->ended_lanes = 0;
	merge_reset(&sorter->merge, count);
	for (at = 0; at < count; at++)
		merge_enter(&sorter->merge, at, lanes[at].run.next->time_ns);
	merge_start(&sorter->merge);
}

static struct error *start_chunk(struct sorter *sorter)
{
	struct lane lane = {.chunk = sorter->waiting.items->chunk,
			    .rank = sorter->waiting.items->rank};

	TRY(sorter->ops->decode(sorter->self, lane.chunk, &lane.run));
	drop_first_waiting(sorter);
	if (lane.run.next != lane.run.end)
		insert_lane(sorter, lane);
	else
		sorter->ops->finish(sorter->self, lane.chunk);
	return NULL;
}

// Of the first lane.
static void finish_run(struct sorter *sorter, size_t slot)
{
	struct lane *lane = &sorter->lanes.items[slot];
	int64_t next_ns = sorter->ops->finish(sorter->self, lane->chunk);

	lane->run = (struct run){0};
	merge_advance(&sorter->merge, slot, next_ns);
	if (next_ns != MERGE_ENDED)
		return;
	lane->chunk = NULL;
	sorter->ended_lanes++;
	sorter->splits_due++;
}

static struct error *continue_stream(struct sorter *sorter, size_t slot)
{
	struct lane *lane = &sorter->lanes.items[slot];

	TRY(sorter->ops->decode(sorter->self, lane->chunk, &lane->run));
	if (lane->run.next != lane->run.end)
		merge_advance(&sorter->merge, slot, lane->run.next->time_ns);
	else
		finish_run(sorter, slot);
	return NULL;
}

// Takes events from the merge while they are earlier than `limit_ns`, as the first is, and have
// room. It stops at the end of a run, and at a stream that has none. Returns the end of its output.
static ALWAYS_INLINE struct event *drain_as(struct sorter *sorter, int64_t limit_ns,
					    struct event *out, const struct event *full,
					    bool has_bursts)
{
	const size_t ahead = has_bursts ? 12 : 2; // or it leaves the cache again before its turn
	struct lane *lanes = sorter->lanes.items;
	struct merge *merge = &sorter->merge;

	// Merging waits for the CPU and splitting for memory, so the two overlap.
	const char *upcoming = sorter->upcoming.data;
	size_t fetched = 0, upcoming_bytes = sorter->upcoming.length;
	size_t slot = merge_first(merge);

	while (out < full && merge->times[slot] < limit_ns) {
		struct run *run = &lanes[slot].run;
		const struct event *ev = run->next, *end = run->end;
		int64_t until_ns = has_bursts ? MIN(merge_second_time(merge), limit_ns) : 0;

		if (UNLIKELY(!ev))
			break;
		do {
			if (fetched < upcoming_bytes) {
				__builtin_prefetch(upcoming + fetched, 0, 2);
				__builtin_prefetch(upcoming + fetched + 64, 0, 2);
				fetched += 128;
			}
			if (UNLIKELY(!ev->type))
				sorter->is_irregular = true;
			*out++ = *ev++;
			__builtin_prefetch(ev + ahead);
			__builtin_prefetch(out + 16, 1);
		} while (has_bursts && ev < end && ev->time_ns < until_ns && out < full);
		if (UNLIKELY(ev == end)) {
			finish_run(sorter, slot);
			break;
		}
		run->next = ev;
		slot = merge_advance(merge, slot, ev->time_ns);
	}
	if (fetched)
		sorter->upcoming = str_skip(sorter->upcoming, MIN(fetched, upcoming_bytes));
	return out;
}

static NEVER_INLINE struct event *drain(struct sorter *sorter, int64_t limit_ns, struct event *out,
					const struct event *full)
{
	return sorter->lanes.count <= FEW_LANES ? drain_as(sorter, limit_ns, out, full, true)
						: drain_as(sorter, limit_ns, out, full, false);
}

// The time from which the merge must stop for a waiting chunk.
static int64_t next_start_ns(const struct sorter *sorter)
{
	bool has_room = sorter->lanes.count - sorter->ended_lanes < MOST_LANES;

	return sorter->waiting.count && has_room ? sorter->waiting.items->first_ns : MERGE_ENDED;
}

// Whether the first waiting chunk is due before the merge's first event.
static bool must_start_chunk(const struct sorter *sorter)
{
	int64_t start_ns = next_start_ns(sorter), first_ns = merge_first_time(&sorter->merge);

	if (start_ns >= sorter->settled_ns)
		return false;
	if (start_ns != first_ns)
		return start_ns < first_ns;
	return sorter->waiting.items->rank < sorter->lanes.items[merge_first(&sorter->merge)].rank;
}

static struct error *take_step(struct sorter *sorter, struct event *events, size_t room,
			       size_t *count)
{
	size_t slot = merge_first(&sorter->merge);
	int64_t first_ns = merge_first_time(&sorter->merge), start_ns = next_start_ns(sorter);

	// A chunk in for each chunk out: the consumer would starve while many are split at once.
	if (sorter->splits_due && sorter->settled_ns != MERGE_ENDED) {
		sorter->splits_due--;
		return sorter->ops->split(sorter->self);
	}
	if (must_start_chunk(sorter)) {
		sorter->is_irregular |= *count && start_ns < events[*count - 1].time_ns;
		return start_chunk(sorter);
	}
	if (first_ns >= sorter->settled_ns)
		return sorter->ops->split(sorter->self);
	if (!sorter->lanes.items[slot].run.next) {
		sorter->unfetched.next = MAX(sorter->unfetched.next, events + *count);
		return continue_stream(sorter, slot);
	}
	if (UNLIKELY(sorter->origins))
		sorter->origins[*count] = sorter->lanes.items[slot].chunk;

	// At a tie with a later chunk, the next event may be of a still later one.
	bool takes_one = first_ns >= start_ns || sorter->origins;
	int64_t limit_ns = takes_one ? MERGE_ENDED : MIN(start_ns, sorter->settled_ns);

	*count = (size_t)(drain(sorter, limit_ns, events + *count,
				events + (takes_one ? *count + 1 : room)) -
			  events);
	return NULL;
}

bool sorter_is_done(const struct sorter *sorter)
{
	return sorter->settled_ns == MERGE_ENDED && next_start_ns(sorter) == MERGE_ENDED &&
	       merge_is_empty(&sorter->merge);
}

struct error *sorter_fill(struct sorter *sorter, struct event *events, size_t room, size_t *count)
{
	free_retired(sorter);
	sorter->ends_batch = sorter->is_irregular = false;
	sorter->unfetched = (struct run){events, events + room};
	for (*count = 0; *count < room && !sorter->ends_batch && !sorter_is_done(sorter);)
		TRY(take_step(sorter, events, room, count));
	return NULL;
}
