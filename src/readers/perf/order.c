#include "readers/perf/order.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/output.h"

enum {
	WAITING_BUDGET = (20 << 20) / BLOCK_BYTES,

	// Two for each CPU is the most that a real recording needs. Past this, order suffers, which
	// is counted, and memory does not.
	MOST_LANES = 4096,
	MOST_FINISHED = 16,
};

void order_init(struct order *order, struct header *header)
{
	*order = (struct order){.header = header, .spool_fd = -1};
	feeder_init(&order->feeder);
	order->feeder.scanner.attrs = &header->attrs;
}

void order_deinit(struct order *order)
{
	feeder_deinit(&order->feeder);
	block_destroy(order->held);
	ARRAY_EACH(block, order->waiting)
		block_destroy(*block);
	ARRAY_EACH(block, order->finished)
		block_destroy(*block);
	ARRAY_EACH(lane, order->lanes)
		block_destroy(lane->block);
	free(order->waiting.items);
	free(order->finished.items);
	free(order->lanes.items);
	free(order->free_slots.items);
	merge_deinit(&order->merge);
	if (order->spool_fd >= 0)
		close(order->spool_fd);
}

static bool comes_before(const struct block *a, const struct block *b)
{
	return a->first_ns != b->first_ns ? a->first_ns < b->first_ns : a->sequence < b->sequence;
}

static void heap_push(block_list *heap, struct block *block)
{
	size_t at = heap->count;

	ARRAY_PUSH(*heap, block);
	for (; at && comes_before(block, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = block;
}

static struct block *heap_pop(block_list *heap)
{
	struct block *first = heap->items[0], *last = heap->items[--heap->count];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 comes_before(heap->items[child + 1], heap->items[child]);
		if (!comes_before(heap->items[child], last))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = last;
	return first;
}

static void discard(struct order *order, struct block *block)
{
	order->bytes_finished += block->size;
	feeder_return_pages(&order->feeder, TAKE(block->pages));
	block_destroy(block);
}

static struct error *park(struct order *order, struct block *block)
{
	if (!block->in_place) {
		if (order->spool_fd < 0)
			TRY(scratch_file_open(&order->spool_fd));

		int failure = write_all(order->spool_fd, block->pages->bytes, block->size);

		if (failure)
			return scratch_file_error(failure);
		block->spooled_at = order->spool_size;
		order->spool_size += block->size;
	}
	feeder_return_pages(&order->feeder, TAKE(block->pages));
	return NULL;
}

static struct error *unpark(struct order *order, struct block *block)
{
	size_t size = block->size;

	block->pages = feeder_take_pages(&order->feeder);
	if (block->in_place) {
		TRY(input_read_at(block->input, block->offset, block->pages->bytes, size,
				  &block->size));
	} else {
		int failure = read_all_at(order->spool_fd, block->spooled_at, block->pages->bytes,
					  size, &block->size);

		if (failure)
			return scratch_file_error(failure);
		// Where the file system cannot free this part, it is only freed later.
		(void)!fallocate(order->spool_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				 (off_t)block->spooled_at, (off_t)size);
	}
	block_index_again(block, &order->header->attrs);
	if (block->size != size)
		return error_remedy(error_at(block->offset, "the file changed while it was read"),
				    "Wait until the recording has finished.");
	return NULL;
}

static void note_damage(const struct order *order, const struct block *block)
{
	struct trace *trace = order->header->trace;
	bool own_file = block->input != trace->input;
	const char *file = own_file ? input_name(block->input) : "";

	trace_note(trace, ANOMALY_BAD_RECORD, block->bad_records,
		   "%s%sfrom byte %" PRIu64 ": a record does not fit its event's description", file,
		   own_file ? ", " : "", block->offset);
	// The header has already told of a file that it knows to be cut.
	if (block->damage && !(block->is_last && trace->anomalies[ANOMALY_TRUNCATED].count))
		trace_note(trace, block->is_last ? ANOMALY_TRUNCATED : ANOMALY_BAD_RECORD, 1,
			   "%s%sbyte %" PRIu64 ": %s", file, own_file ? ", " : "", block->offset,
			   block->damage);
}

static struct error *scan_one(struct order *order)
{
	struct block *block = TAKE(order->held);

	if (!block)
		TRY(feeder_next(&order->feeder, &block));
	if (!block) {
		order->all_scanned = true;
		order->settled_ns = INT64_MAX;
		return NULL;
	}

	bool has_news = block->is_description || block->bad_records || block->damage;

	if (has_news && order->stops_at_news) {
		order->held = block;
		return NULL;
	}

	int64_t *settling = &order->settling[block->sequence % SETTLING_BLOCKS];

	order->settled_ns = *settling;
	*settling = block->settled_ns;
	order->offset = block->offset;
	order->bytes_scanned += block->size;
	if (has_news)
		note_damage(order, block);
	if (block->is_description || !block->pages->entries.count) {
		struct error *err = block->is_description ? header_apply_record(order->header,
										block->pages->bytes)
							  : NULL;

		discard(order, block);
		return err;
	}
	heap_push(&order->waiting, block);
	if (order->waiting_with_pages == WAITING_BUDGET)
		return park(order, block);
	order->waiting_with_pages++;
	return NULL;
}

static struct error *start_lane(struct order *order)
{
	size_t slot = order->free_slots.count ? order->free_slots.items[--order->free_slots.count]
					      : order->lanes.count;
	struct lane *lane = &ARRAY_AT(order->lanes, slot);
	struct block *block = lane->block = heap_pop(&order->waiting);

	if (block->pages)
		order->waiting_with_pages--;
	else
		TRY(unpark(order, block));
	if (!block->pages->entries.count)
		return error_at(block->offset, "the file changed while it was read");
	lane->next = block->pages->entries.items;
	lane->end = lane->next + block->pages->entries.count;
	lane->bytes = block->pages->bytes;
	lane->sequence = block->sequence;
	merge_reserve(&order->merge, order->lanes.count);
	merge_set(&order->merge, slot, lane->next->time_ns, lane->sequence);
	return NULL;
}

// The time from which the merge must stop for a waiting block.
static int64_t next_start_ns(const struct order *order)
{
	bool has_room = order->free_slots.count || order->lanes.count < MOST_LANES;

	return order->waiting.count && has_room ? order->waiting.items[0]->first_ns : INT64_MAX;
}

// Takes records from the merge while they are earlier than `limit_ns`.
static size_t drain(struct order *order, int64_t limit_ns, struct ordered_record *records,
		    size_t room)
{
	// Copies, which the compiler knows that the loop's stores leave alone.
	struct merge copy = order->merge, *merge = &copy;
	struct lane *lanes = order->lanes.items;
	size_t count = 0;

	while (count < room && merge_is_before(merge, limit_ns)) {
		size_t slot = merge_first(merge);
		struct lane *lane = &lanes[slot];
		const struct entry *entry = lane->next++;

		records[count++] = (struct ordered_record){lane->bytes + entry->offset, entry};
		if (LIKELY(lane->next < lane->end)) {
			merge_set(merge, slot, lane->next->time_ns, lane->sequence);
			continue;
		}
		merge_clear(merge, slot);
		ARRAY_PUSH(order->finished, TAKE(lane->block));
		ARRAY_PUSH(order->free_slots, slot);
		break;
	}
	return count;
}

// Whether the first waiting block is due before the merge's first record.
static bool must_start_lane(const struct order *order)
{
	int64_t start_ns = next_start_ns(order);

	if (start_ns >= order->settled_ns)
		return false;
	if (merge_is_empty(&order->merge) || start_ns < merge_first_time(&order->merge))
		return true;
	return start_ns == merge_first_time(&order->merge) &&
	       order->waiting.items[0]->sequence <
		       order->lanes.items[merge_first(&order->merge)].sequence;
}

struct error *order_fill(struct order *order, struct ordered_record *records, size_t room,
			 size_t *count)
{
	size_t filled = 0;

	ARRAY_EACH(block, order->finished)
		discard(order, *block);
	order->finished.count = 0;
	while (filled < room && order->finished.count < MOST_FINISHED) {
		int64_t start_ns = next_start_ns(order), settled_ns = order->settled_ns;

		if (must_start_lane(order))
			TRY(start_lane(order));
		else if (merge_is_before(&order->merge, MIN(start_ns, settled_ns)))
			filled += drain(order, MIN(start_ns, settled_ns), records + filled,
					room - filled);
		else if (merge_is_before(&order->merge, settled_ns)) // a tie with a later block
			filled += drain(order, settled_ns, records + filled, 1);
		else if (!order->all_scanned && !(order->held && order->stops_at_news))
			TRY(scan_one(order));
		else
			break;
	}
	*count = filled;
	return NULL;
}
