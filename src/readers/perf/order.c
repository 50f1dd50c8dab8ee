#include "readers/perf/order.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/output.h"

enum {
	// What waiting blocks may hold: their own memory, and the chunks of a mapped file.
	WAITING_BLOCKS = (7 << 20) / BLOCK_BYTES,
	PINNED_CHUNKS = (12 << 20) / MAPPING_CHUNK_BYTES,

	// Two for each CPU is the most that a real recording needs. Past this, order suffers, which
	// is counted, and memory does not.
	MOST_LANES = 4096,

	// A larger block keeps its pages: the short end of a buffer is not worth copying.
	SMALL_BLOCK_BYTES = BLOCK_BYTES / 16,

	// With more than this, one CPU seldom has several events in a row.
	FEW_LANES = 16,

	// A batch ends early at this many finished blocks or notes, since it holds their memory.
	MOST_EXTRAS = 6,
};

void order_init(struct order *order, const struct attr_set *attrs)
{
	*order = (struct order){.scanner.scratch.attrs = attrs, .spool_fd = -1};
	merge_reset(&order->merge, 0);
	merge_start(&order->merge);
}

static struct pages *take_pages(struct order *order)
{
	struct pages *pages = order->free_pages;

	if (!pages)
		return pages_create(BLOCK_BYTES);
	order->free_pages = pages->next_free;
	return pages;
}

void order_deinit(struct order *order)
{
	ARRAY_EACH(block, order->waiting)
		block_destroy(*block);
	ARRAY_EACH(lane, order->lanes)
		block_destroy(lane->block);
	while (order->free_pages)
		pages_destroy(take_pages(order));
	free(order->waiting.items);
	free(order->lanes.items);
	merge_deinit(&order->merge);
	scanner_deinit(&order->scanner);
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

static void give_up_memory(struct order *order, struct block *block)
{
	struct pages *pages = TAKE(block->pages);

	if (block->is_mapped)
		file_mapping_unpin(&order->scanner.mapping, block->offset, block->size);
	block->is_mapped = false;
	if (pages->size != BLOCK_BYTES) {
		pages_destroy(pages);
		return;
	}
	pages->next_free = order->free_pages;
	order->free_pages = pages;
}

static void discard(struct order *order, struct block *block)
{
	order->bytes_finished += block->size;
	give_up_memory(order, block);
	block_destroy(block);
}

void order_release(struct order *order, struct merged_batch *merged)
{
	ARRAY_EACH(block, merged->finished)
		discard(order, *block);
	ARRAY_EACH(note, merged->notes)
		free(note->text);
	merged->count = merged->finished.count = merged->notes.count = 0;
	merged->description = NULL;
	merged->is_irregular = false;
}

// Damage can leave a great many small blocks, and then each must not hold a whole block's memory.
static struct pages *take_pages_for(struct order *order, size_t size)
{
	return size < BLOCK_BYTES / 2 ? pages_create(size) : take_pages(order);
}

static void shrink(struct order *order, struct block *block)
{
	struct pages *pages = take_pages_for(order, block->size);

	memcpy(pages->bytes, block->bytes, block->size);
	give_up_memory(order, block);
	block->pages = pages;
	block->bytes = pages->bytes;
	block_index_again(block, &order->scanner.scratch);
}

static struct error *evict(struct order *order, struct block *block)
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
	give_up_memory(order, block);
	return NULL;
}

static struct error *reload(struct order *order, struct block *block)
{
	size_t size = block->size;

	block->pages = take_pages_for(order, size);
	block->bytes = block->pages->bytes;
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
	block_index_again(block, &order->scanner.scratch);
	if (block->size != size || !block->pages->events.count)
		return error_remedy(error_at(block->offset, "the file changed while it was read"),
				    "Wait until the recording has finished.");
	return NULL;
}

static void note_damage(const struct block *block, struct merged_batch *merged)
{
	if (block->bad_records)
		ARRAY_PUSH(merged->notes,
			   (struct damage_note){
				   ANOMALY_BAD_RECORD, block->bad_records, block->input,
				   xformat("from byte %" PRIu64
					   ": a record has an impossible size, CPU or time",
					   block->offset)});
	if (block->duplicates)
		ARRAY_PUSH(merged->notes,
			   (struct damage_note){ANOMALY_DUPLICATE, block->duplicates, block->input,
						xformat("from byte %" PRIu64, block->offset)});
	if (block->damage)
		ARRAY_PUSH(merged->notes,
			   (struct damage_note){
				   block->damage_kind, 1, block->input,
				   xformat("byte %" PRIu64 ": %s", block->offset, block->damage)});
}

static struct error *scan_one(struct order *order, struct merged_batch *merged)
{
	struct block *block;

	TRY(scanner_next(&order->scanner, take_pages(order), &block));
	if (!block) {
		order->all_scanned = true;
		order->settled_ns = INT64_MAX;
		return NULL;
	}

	int64_t *settling = &order->settling[block->sequence % SETTLING_BLOCKS];

	order->settled_ns = *settling;
	*settling = block->settled_ns;
	order->bytes_scanned += block->size;
	note_damage(block, merged);
	if (block->is_description) {
		merged->description = block->bytes;
		ARRAY_PUSH(merged->finished, block);
		return NULL;
	}
	if (block->size < SMALL_BLOCK_BYTES)
		shrink(order, block);
	if (!block->pages->events.count) {
		discard(order, block);
		return NULL;
	}
	heap_push(&order->waiting, block);
	if (order->waiting_in_memory == WAITING_BLOCKS ||
	    order->scanner.mapping.pinned_chunks > PINNED_CHUNKS)
		return evict(order, block);
	order->waiting_in_memory++;
	return NULL;
}

// The usual case: the lane continues a buffer, whose last block has just left the right slot free.
static bool reuse_slot(struct order *order, struct lane lane)
{
	struct lane *lanes = order->lanes.items;
	size_t low = 0, high = order->lanes.count;

	if (!order->ended_lanes || 2 * order->ended_lanes > high ||
	    !merge_can_resume(&order->merge, lane.next->time_ns))
		return false;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (lanes[middle].sequence < lane.sequence)
			low = middle + 1;
		else
			high = middle;
	}
	low -= low && !lanes[low - 1].block;
	if (low == order->lanes.count || lanes[low].block)
		return false;
	lanes[low] = lane;
	order->ended_lanes--;
	merge_advance(&order->merge, low, lane.next->time_ns);
	return true;
}

// Equal times keep the order of the file, so the lanes do, and a new slot renumbers them.
static void insert_lane(struct order *order, struct lane lane)
{
	size_t count = 0, at;

	if (reuse_slot(order, lane))
		return;
	ARRAY_RESERVE(order->lanes, order->lanes.count + 1);

	struct lane *lanes = order->lanes.items;

	for (at = 0; at < order->lanes.count; at++)
		if (lanes[at].block)
			lanes[count++] = lanes[at];
	for (at = count; at && lanes[at - 1].sequence > lane.sequence; at--)
		lanes[at] = lanes[at - 1];
	lanes[at] = lane;
	order->lanes.count = ++count;
	order->ended_lanes = 0;
	merge_reset(&order->merge, count);
	for (at = 0; at < count; at++)
		merge_enter(&order->merge, at, lanes[at].next->time_ns);
	merge_start(&order->merge);
}

static struct error *start_lane(struct order *order)
{
	struct block *block = order->waiting.items[0];

	if (block->pages)
		order->waiting_in_memory--;
	else
		TRY(reload(order, block));
	heap_pop(&order->waiting);

	const event_list *events = &block->pages->events;

	insert_lane(order, (struct lane){events->items, events->items + events->count, block,
					 block->sequence});
	return NULL;
}

// The time from which the merge must stop for a waiting block.
static int64_t next_start_ns(const struct order *order)
{
	bool has_room = order->lanes.count - order->ended_lanes < MOST_LANES;

	return order->waiting.count && has_room ? order->waiting.items[0]->first_ns : INT64_MAX;
}

// Takes up to `most` events from the merge, while they are earlier than `limit_ns`. One is.
static void drain(struct order *order, int64_t limit_ns, size_t most, struct merged_batch *merged)
{
	struct event *out = merged->events + merged->count;
	const struct event *full = merged->events + MIN(merged->count + most, MERGED_BATCH_EVENTS);
	struct lane *lanes = order->lanes.items;
	struct merge *merge = &order->merge;
	bool has_bursts = order->lanes.count <= FEW_LANES;
	size_t ahead = has_bursts ? 12 : 2; // or it leaves the cache again before its turn

	// Merging waits for the CPU and scanning for memory, so the next block is fetched
	// meanwhile.
	const uint8_t *wanted = order->scanner.wanted, *wanted_end = order->scanner.wanted_end;

	for (size_t slot = merge_first(merge); out < full;) {
		struct lane *lane = &lanes[slot];
		const struct event *ev = lane->next, *end = lane->end;

		if (ev->time_ns >= limit_ns)
			break;

		int64_t until_ns = has_bursts ? MIN(merge_second_time(merge), limit_ns) : 0;

		do {
			if (wanted != wanted_end) {
				__builtin_prefetch(wanted, 0, 2);
				__builtin_prefetch(wanted + 64, 0, 2);
				wanted += 128;
			}
			if (UNLIKELY(!ev->type))
				merged->is_irregular = true;
			*out++ = *ev++;
			__builtin_prefetch(ev + ahead);
			__builtin_prefetch(out + 16, 1);
		} while (ev < end && ev->time_ns < until_ns && out < full);
		if (UNLIKELY(ev == end)) {
			merge_advance(merge, slot, MERGE_ENDED);
			ARRAY_PUSH(merged->finished, TAKE(lane->block));
			order->ended_lanes++;
			order->scans_due++;
			break;
		}
		lane->next = ev;
		slot = merge_advance(merge, slot, ev->time_ns);
	}
	merged->count = (size_t)(out - merged->events);
	order->scanner.wanted = wanted;
}

// Whether the first waiting block is due before the merge's first record.
static bool must_start_lane(const struct order *order)
{
	int64_t start_ns = next_start_ns(order), first_ns = merge_first_time(&order->merge);

	if (start_ns >= order->settled_ns)
		return false;
	if (start_ns != first_ns)
		return start_ns < first_ns;
	return order->waiting.items[0]->sequence <
	       order->lanes.items[merge_first(&order->merge)].sequence;
}

// Sets `is_last` when nothing is left.
static struct error *take_step(struct order *order, struct merged_batch *merged)
{
	int64_t limit_ns = MIN(next_start_ns(order), order->settled_ns);

	if (order->scans_due && !order->all_scanned) {
		// A block in for each block out: the consumer would starve while a whole round is
		// read.
		order->scans_due--;
		return scan_one(order, merged);
	}
	if (must_start_lane(order)) {
		merged->is_irregular |=
			merged->count &&
			next_start_ns(order) < merged->events[merged->count - 1].time_ns;
		return start_lane(order);
	}
	if (merge_first_time(&order->merge) < limit_ns)
		drain(order, limit_ns, MERGED_BATCH_EVENTS, merged);
	else if (merge_first_time(&order->merge) < order->settled_ns) // a tie with a later block
		drain(order, order->settled_ns, 1, merged);
	else if (!order->all_scanned)
		return scan_one(order, merged);
	else
		merged->is_last = true;
	return NULL;
}

struct error *order_fill(struct order *order, struct merged_batch *merged)
{
	order_release(order, merged);
	while (merged->count < MERGED_BATCH_EVENTS && !merged->description && !merged->is_last &&
	       merged->finished.count + merged->notes.count < MOST_EXTRAS)
		TRY(take_step(order, merged));
	merged->progress = scanner_progress(&order->scanner) * (double)order->bytes_finished /
			   (double)MAX(order->bytes_scanned, 1);
	return NULL;
}
