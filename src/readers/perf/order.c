#include "readers/perf/order.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/output.h"

enum {
	// A larger block keeps its pages: the short end of a buffer is not worth copying.
	SMALL_BLOCK_BYTES = BLOCK_BYTES / 16,

	// A batch ends early at this many finished blocks or notes, since it holds their memory.
	MOST_EXTRAS = 6,
};

static struct pages *take_pages(struct order *order)
{
	struct pages *pages = order->free_pages;

	if (!pages)
		return pages_create(BLOCK_BYTES);
	order->free_pages = pages->next_free;
	return pages;
}

static void destroy_block(void *block)
{
	block_destroy(block);
}

void order_deinit(struct order *order)
{
	sorter_deinit(&order->sorter, destroy_block);
	while (order->free_pages)
		pages_destroy(take_pages(order));
	scanner_deinit(&order->scanner);
	if (order->spool_fd >= 0)
		close(order->spool_fd);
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

static void check_extras(struct order *order)
{
	const struct merged_batch *merged = order->filling;

	order->sorter.ends_batch |=
		merged->description || merged->finished.count + merged->notes.count >= MOST_EXTRAS;
}

static struct error *add_to_sorter(struct order *order, struct block *block)
{
	if (block->size < SMALL_BLOCK_BYTES)
		shrink(order, block);
	if (!block->pages->events.count) {
		discard(order, block);
		return NULL;
	}

	bool is_held = sorter_can_hold(&order->sorter, BLOCK_BYTES) &&
		       order->scanner.mapping.pinned_chunks < MAPPING_RESIDENT_CHUNKS;

	sorter_add_chunk(&order->sorter, (struct waiting_chunk){block->first_ns, block->sequence,
								block, is_held ? BLOCK_BYTES : 0});
	return is_held ? NULL : evict(order, block);
}

static struct error *split(void *self)
{
	struct order *order = self;
	struct block *block;

	TRY(scanner_next(&order->scanner, take_pages(order), &block));
	if (!block) {
		order->sorter.settled_ns = MERGE_ENDED;
		return NULL;
	}

	int64_t *settling = &order->settling[block->sequence % SETTLING_BLOCKS];

	order->sorter.settled_ns = *settling;
	*settling = block->settled_ns;
	if (block->is_mapped)
		order->sorter.upcoming =
			(struct str){(const char *)block->bytes + block->size, BLOCK_BYTES};
	order->bytes_scanned += block->size;
	note_damage(block, order->filling);
	if (block->is_description) {
		order->filling->description = block->bytes;
		ARRAY_PUSH(order->filling->finished, block);
	}
	check_extras(order);
	return block->is_description ? NULL : add_to_sorter(order, block);
}

static struct error *decode(void *self, void *chunk, struct run *run)
{
	struct block *block = chunk;

	if (!block->pages)
		TRY(reload(self, block));

	const event_list *events = &block->pages->events;

	*run = (struct run){events->items, events->items + events->count};
	return NULL;
}

static int64_t finish(void *self, void *block)
{
	struct order *order = self;

	ARRAY_PUSH(order->filling->finished, block);
	check_extras(order);
	return MERGE_ENDED;
}

void order_init(struct order *order, const struct attr_set *attrs)
{
	static const struct sorter_ops ops = {split, decode, finish};

	*order = (struct order){.scanner.scratch.attrs = attrs, .spool_fd = -1};
	sorter_init(&order->sorter, &ops, order, 0);
}

struct error *order_fill(struct order *order, struct merged_batch *merged)
{
	order_release(order, merged);
	order->filling = merged;
	TRY(sorter_fill(&order->sorter, merged->events, MERGED_BATCH_EVENTS, &merged->count));
	merged->is_irregular = order->sorter.is_irregular;
	merged->is_last = sorter_is_done(&order->sorter);
	merged->progress = scanner_progress(&order->scanner) * (double)order->bytes_finished /
			   (double)MAX(order->bytes_scanned, 1);
	return NULL;
}
