#include "readers/perfetto/blocks.h"

#include <errno.h>
#include <unistd.h>

#include "base/output.h"
#include "base/units.h"
#include "readers/common/wire.h"

enum {
	BLOCK_BYTES = 32 << 10,
	TAIL_BYTES = 1 << 20,
	UNSORTED_BYTES = 4 << 20,
	MOST_RUNS = 256, // of one block; with more it is sorted
	MOST_RESIDENT_BYTES = 1 << 30,
};

// A block in memory.
struct decoded {
	struct buffer bytes;
	record_list records;
	size_t live_runs, weight;
};

// Records of one block that are in time order as they stand.
struct run {
	const struct record *at, *end;
	struct decoded *decoded;
	uint32_t rank;
};

static void decoded_destroy(struct decoded *decoded)
{
	buffer_deinit(&decoded->bytes);
	free(decoded->records.items);
	free(decoded);
}

void blocks_deinit(struct blocks *blocks)
{
	ARRAY_EACH(run, blocks->runs)
		if (run->at < run->end && !--run->decoded->live_runs)
			decoded_destroy(run->decoded);
	ARRAY_EACH(decoded, blocks->spent)
		decoded_destroy(*decoded);
	ARRAY_EACH(decoded, blocks->spare)
		decoded_destroy(*decoded);
	if (blocks->has_file)
		close(blocks->fd);
	buffer_deinit(&blocks->tail);
	arena_deinit(&blocks->unsorted_bytes);
	merge_deinit(&blocks->merge);
	free(blocks->all.items);
	free(blocks->unsorted.items);
	free(blocks->spent.items);
	free(blocks->spare.items);
	free(blocks->runs.items);
}

static uint64_t copies_size(const struct blocks *blocks)
{
	return blocks->spilled + blocks->tail.length;
}

// Only between blocks, so that each is either in the file or in the tail.
static struct error *spill(struct blocks *blocks)
{
	if (blocks->tail.length < TAIL_BYTES)
		return NULL;
	if (!blocks->has_file)
		TRY(scratch_file_open(&blocks->fd));
	blocks->has_file = true;

	int failure = write_all(blocks->fd, blocks->tail.data, blocks->tail.length);

	blocks->spilled += blocks->tail.length;
	blocks->tail.length = 0;
	return failure ? scratch_file_error(failure) : NULL;
}

void blocks_break(struct blocks *blocks)
{
	struct block *block = &blocks->growing;

	// A loss or a name has the time of the kernel's event that it follows.
	block->rank = (uint32_t)blocks->all.count | (uint32_t)block->is_records << 31;
	if (block->size)
		ARRAY_PUSH(blocks->all, *block);
	*block = (struct block){0};
}

struct error *blocks_add_packet(struct blocks *blocks, struct str framed, int64_t offset,
				int64_t first_ns, struct bundle_setting setting)
{
	struct block *block = &blocks->growing;
	bool is_copy = offset == NOT_IN_FILE;
	uint64_t start = is_copy ? copies_size(blocks) : (uint64_t)offset;

	if (!block->size || is_copy != block->is_copy || start - block->offset >= BLOCK_BYTES ||
	    setting.generation != block->setting.generation ||
	    setting.clock_offset_ns != block->setting.clock_offset_ns) {
		blocks_break(blocks);
		TRY(spill(blocks));
		*block = (struct block){first_ns, start, .setting = setting, .is_copy = is_copy};
	}
	if (is_copy)
		buffer_str(&blocks->tail, framed);
	block->size = (uint32_t)(start + framed.length - block->offset);
	block->first_ns = MIN(block->first_ns, first_ns);
	return NULL;
}

// By time, and then as they stand. It sorts pointers, since qsort need not be stable.
static int compare_records(const void *left, const void *right)
{
	const struct record *a = *(const struct record *const *)left;
	const struct record *b = *(const struct record *const *)right;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a, b);
}

static void sort_records(record_list *records)
{
	SCOPED_FREE const struct record **order = xcalloc(records->count, sizeof(struct record *));
	struct record *sorted = xcalloc(records->count, sizeof(*sorted));

	for (size_t i = 0; i < records->count; i++)
		order[i] = &records->items[i];
	sort_items(order, records->count, sizeof(struct record *), compare_records);
	for (size_t i = 0; i < records->count; i++)
		sorted[i] = *order[i];
	free(records->items);
	records->items = sorted;
	records->capacity = records->count;
}

// In a block, each record is followed by its bytes.
static struct error *write_records(struct blocks *blocks)
{
	struct block *block = &blocks->growing;

	blocks_break(blocks);
	sort_records(&blocks->unsorted);
	ARRAY_EACH(record, blocks->unsorted) {
		if (!block->size) {
			TRY(spill(blocks));
			*block = (struct block){record->time_ns, copies_size(blocks),
						.is_copy = true, .is_records = true};
		}
		buffer_write(&blocks->tail, record, sizeof(*record));
		buffer_str(&blocks->tail, record_bytes(record));
		block->size += (uint32_t)sizeof(*record) + record->length;
		if (block->size >= BLOCK_BYTES)
			blocks_break(blocks);
	}
	blocks_break(blocks);
	blocks->unsorted.count = blocks->unsorted_size = 0;
	arena_reset(&blocks->unsorted_bytes);
	return NULL;
}

struct error *blocks_add_record(struct blocks *blocks, struct record record)
{
	record.bytes = arena_copy(&blocks->unsorted_bytes, record_bytes(&record)).data;
	ARRAY_PUSH(blocks->unsorted, record);
	blocks->unsorted_size += sizeof(record) + record.length;
	return blocks->unsorted_size >= UNSORTED_BYTES ? write_records(blocks) : NULL;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct block *a = left, *b = right;

	return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns)
					  : COMPARE(a->rank, b->rank);
}

struct error *blocks_start(struct blocks *blocks)
{
	TRY(write_records(blocks));
	sort_items(blocks->all.items, blocks->all.count, sizeof(struct block), compare_blocks);
	merge_reset(&blocks->merge, 0);
	merge_start(&blocks->merge);
	return NULL;
}

static struct error *read_block(struct blocks *blocks, const struct block *block,
				struct buffer *into)
{
	char *room = buffer_reserve(into, block->size);

	if (!block->is_copy)
		return input_read_at(blocks->trace->input, block->offset, room, block->size,
				     &into->length);
	if (block->offset >= blocks->spilled) {
		buffer_write(into, blocks->tail.data + (block->offset - blocks->spilled),
			     block->size);
		return NULL;
	}

	int failure = read_all_at(blocks->fd, block->offset, room, block->size, &into->length);

	return failure || into->length < block->size ? scratch_file_error(failure ? failure : EIO)
						     : NULL;
}

static void decode_records(struct decoded *decoded)
{
	for (struct str rest = buffer_view(&decoded->bytes); rest.length;) {
		struct record record;

		memcpy(&record, rest.data, sizeof(record));
		record.bytes = record.bytes ? rest.data + sizeof(record) : NULL;
		ARRAY_PUSH(decoded->records, record);
		rest = str_skip(rest, sizeof(record) + record.length);
	}
}

static void decode_packets(struct trace *trace, const struct block *block, struct decoded *decoded)
{
	enum { FTRACE_EVENTS = 1 };
	struct wire_field packet;

	WIRE_EACH(packet, buffer_view(&decoded->bytes)) {
		struct str bundle = wire_bytes(packet.bytes, FTRACE_EVENTS);
		record_list *records = &decoded->records;
		size_t first = records->count;

		if (!bundle.data || bundle_decode(bundle, block->setting, records))
			continue;
		trace_note(trace, ANOMALY_BAD_PACKET, 1, "ftrace events soon after %s s",
			   format_time(block->first_ns).text);
		trace->is_broken = true;
		// Damage to one column puts every row out of step, so the bundle is a gap.
		for (size_t i = first; i < records->count; i++)
			records->items[i] = (struct record){records->items[i].time_ns,
							    .cpu = records->items[i].cpu,
							    .tid = NO_ID, .form = RECORD_LOSS};
	}
}

// False, and adds none, if there would be too many.
static bool add_runs(struct blocks *blocks, struct decoded *decoded, uint32_t rank)
{
	const struct record *at = decoded->records.items;

	for (size_t left = decoded->records.count, length; left; at += length, left -= length) {
		if (decoded->live_runs == MOST_RUNS) {
			blocks->runs.count -= MOST_RUNS;
			decoded->live_runs = 0;
			return false;
		}
		for (length = 1; length < left && at[length].time_ns >= at[length - 1].time_ns;)
			length++;
		ARRAY_PUSH(blocks->runs, (struct run){at, at + length, decoded, rank});
		decoded->live_runs++;
	}
	return true;
}

static struct error *load_block(struct blocks *blocks, const struct block *block)
{
	struct decoded *decoded = blocks->spare.count ? blocks->spare.items[--blocks->spare.count]
						      : NEW(struct decoded);

	decoded->bytes.length = decoded->records.count = 0;

	struct error *err = read_block(blocks, block, &decoded->bytes);

	if (!err && block->is_records)
		decode_records(decoded);
	else if (!err)
		decode_packets(blocks->trace, block, decoded);
	if (!add_runs(blocks, decoded, block->rank)) {
		sort_records(&decoded->records);
		add_runs(blocks, decoded, block->rank);
	}
	if (!decoded->live_runs) {
		ARRAY_PUSH(blocks->spare, decoded);
		return err;
	}
	decoded->weight =
		BLOCK_BYTES + block->size + decoded->records.count * sizeof(struct record);
	blocks->resident_bytes += decoded->weight;
	if (blocks->resident_bytes > MOST_RESIDENT_BYTES)
		return error_create(
			ERR_BAD_DATA,
			"putting its events in order needs over %d MB, which is the limit",
			MOST_RESIDENT_BYTES >> 20);
	return NULL;
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->at, b->at);
}

static int64_t next_block_ns(const struct blocks *blocks)
{
	return blocks->next_block < blocks->all.count
		       ? blocks->all.items[blocks->next_block].first_ns
		       : MERGE_ENDED;
}

static struct error *merge_next_blocks(struct blocks *blocks)
{
	size_t live = 0;

	ARRAY_EACH(run, blocks->runs)
		if (run->at < run->end)
			blocks->runs.items[live++] = *run;
	blocks->runs.count = live;
	// Starting the merge anew takes a step for each run, so a large one gains several blocks.
	for (size_t i = 0; i <= live / MOST_RUNS && blocks->next_block < blocks->all.count; i++)
		TRY(load_block(blocks, &blocks->all.items[blocks->next_block++]));
	sort_items(blocks->runs.items, blocks->runs.count, sizeof(struct run), compare_runs);
	merge_reset(&blocks->merge, blocks->runs.count);
	for (size_t slot = 0; slot < blocks->runs.count; slot++)
		merge_enter(&blocks->merge, slot, blocks->runs.items[slot].at->time_ns);
	merge_start(&blocks->merge);
	blocks->trace->progress = (double)blocks->next_block / (double)blocks->all.count;
	return NULL;
}

struct error *blocks_next(struct blocks *blocks, const struct record **out, size_t *count)
{
	struct merge *merge = &blocks->merge;
	size_t taken = 0;

	ARRAY_EACH(decoded, blocks->spent)
		ARRAY_PUSH(blocks->spare, *decoded);
	blocks->spent.count = 0;
	while (blocks->next_block < blocks->all.count &&
	       next_block_ns(blocks) <= merge_first_time(merge))
		TRY(merge_next_blocks(blocks));

	int64_t until_ns = next_block_ns(blocks);

	for (size_t slot = merge_first(merge);
	     taken < BATCH_EVENTS && merge->times[slot] < until_ns;) {
		struct run *run = &blocks->runs.items[slot];

		out[taken++] = run->at++;
		if (LIKELY(run->at < run->end)) {
			slot = merge_advance(merge, slot, run->at->time_ns);
			continue;
		}
		if (!--run->decoded->live_runs) {
			blocks->resident_bytes -= run->decoded->weight;
			ARRAY_PUSH(blocks->spent, run->decoded);
		}
		slot = merge_advance(merge, slot, MERGE_ENDED);
	}
	*count = taken;
	return NULL;
}

void blocks_keep(struct blocks *blocks, struct kept *kept)
{
	ARRAY_EACH(decoded, blocks->spent) {
		ARRAY_PUSH(kept->blocks, (*decoded)->bytes.data);
		ARRAY_PUSH(kept->blocks, (*decoded)->records.items);
		kept->bytes += (*decoded)->weight;
		free(*decoded);
	}
	blocks->spent.count = 0;
}
