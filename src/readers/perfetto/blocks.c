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
	MOST_RESIDENT_BYTES = 1 << 30,
};

// A block in memory.
struct decoded {
	struct buffer bytes;
	record_list records;
	event_list events;
	size_t weight;
};

static void destroy_decoded(void *block)
{
	SCOPED_FREE struct decoded *decoded = TAKE(((struct block *)block)->decoded);

	if (!decoded)
		return;
	buffer_deinit(&decoded->bytes);
	free(decoded->records.items);
	free(decoded->events.items);
}

void blocks_deinit(struct blocks *blocks)
{
	sorter_deinit(&blocks->sorter, destroy_decoded);
	if (blocks->has_file)
		close(blocks->fd);
	buffer_deinit(&blocks->tail);
	arena_deinit(&blocks->unsorted_bytes);
	free(blocks->all.items);
	free(blocks->unsorted.items);
	free(blocks->spare.items);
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

static void make_events(struct decoded *decoded)
{
	ARRAY_RESERVE(decoded->events, decoded->records.count);
	ARRAY_EACH(record, decoded->records)
		decoded->events.items[decoded->events.count++] =
			(struct event){.time_ns = record->time_ns,
				       .source = record,
				       .pid = NO_ID,
				       .tid = record->tid,
				       .cpu = record->cpu,
				       .flags = record->flags};
}

static struct error *decode(void *self, void *chunk, struct run *run)
{
	struct blocks *blocks = self;
	struct block *block = chunk;
	struct decoded *decoded = block->decoded = NEW(struct decoded);
	event_list *events = &decoded->events;

	TRY(read_block(blocks, block, &decoded->bytes));
	if (block->is_records)
		decode_records(decoded);
	else
		decode_packets(blocks->trace, block, decoded);
	make_events(decoded);
	events_sort(events, &blocks->spare);
	if (events->count)
		*run = (struct run){events->items, events->items + events->count};
	blocks->trace->progress = (double)++blocks->decoded_count / (double)blocks->all.count;
	decoded->weight = BLOCK_BYTES + block->size +
			  events->count * (sizeof(struct record) + sizeof(struct event));
	blocks->resident_bytes += decoded->weight;
	if (blocks->resident_bytes > MOST_RESIDENT_BYTES)
		return error_create(
			ERR_BAD_DATA,
			"putting its events in order needs over %d MB, which is the limit",
			MOST_RESIDENT_BYTES >> 20);
	return NULL;
}

static int64_t finish(void *self, void *chunk)
{
	struct blocks *blocks = self;
	struct decoded *decoded = ((struct block *)chunk)->decoded;

	blocks->resident_bytes -= decoded->weight;
	sorter_retire(&blocks->sorter, TAKE(decoded->bytes.data), decoded->bytes.capacity);
	sorter_retire(&blocks->sorter, TAKE(decoded->records.items),
		      decoded->records.capacity * sizeof(struct record));
	destroy_decoded(chunk);
	return MERGE_ENDED;
}

struct error *blocks_start(struct blocks *blocks)
{
	static const struct sorter_ops ops = {.decode = decode, .finish = finish};

	TRY(write_records(blocks));
	sorter_init(&blocks->sorter, &ops, blocks, 0);
	ARRAY_EACH(block, blocks->all)
		sorter_add_chunk(&blocks->sorter,
				 (struct waiting_chunk){block->first_ns, block->rank, block});
	return NULL;
}
