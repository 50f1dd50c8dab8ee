#include "readers/perf/block.h"

#include "base/limits.h"
#include "readers/perf/header.h"
#include "readers/perf/sample.h"
#include "trace/wild.h"

struct pages *pages_create(size_t size)
{
	struct pages *pages = xrealloc(NULL, 1, sizeof(*pages) + size + PAYLOAD_SLACK);

	*pages = (struct pages){.size = size};
	memset(pages->bytes + size, 0, PAYLOAD_SLACK);
	return pages;
}

void pages_destroy(struct pages *pages)
{
	if (pages)
		free(pages->events.items);
	free(pages);
}

void block_destroy(struct block *block)
{
	if (!block)
		return;
	pages_destroy(block->pages);
	free(block->loss_times.items);
	free(block->gaps.items);
	free(block->damage);
	free(block);
}

struct indexer {
	struct fast_path *fast_path;
	struct block *block;
	const struct attr_set *attrs;
	struct clock *clock;
	size_t losses;
	int32_t cpu; // of the samples that are being read
	bool is_cut; // the block ends before its bytes do
};

// Brings the clock up to date with a run of samples that rose to `last_ns` on one CPU.
static void end_run(struct indexer *indexer, int64_t last_ns)
{
	struct clock *clock = indexer->clock;

	clock->last_ns = last_ns;
	clock->latest_ns = MAX(clock->latest_ns, last_ns);
	if (indexer->cpu != NO_ID && last_ns)
		ARRAY_AT(clock->last_on_cpu, indexer->cpu) = last_ns;
}

// A LOST record is written, and stamped, when there is room again. The gap began at its CPU's last
// record, and waits that end elsewhere meanwhile are only known to be uncertain if it comes there.
static int64_t loss_time(struct indexer *indexer, int64_t own_ns, uint32_t cpu)
{
	const struct clock *clock = indexer->clock;
	int64_t last_ns = cpu < clock->last_on_cpu.count ? clock->last_on_cpu.items[cpu] : 0;

	if (indexer->losses == indexer->block->loss_times.count)
		ARRAY_PUSH(indexer->block->loss_times, last_ns ? MIN(last_ns, own_ns) : own_ns);
	indexer->block->steps_back = true;
	return indexer->block->loss_times.items[indexer->losses++];
}

// Any record but a sample. Returns whether it gives an event.
static bool index_other(struct indexer *indexer, const uint8_t *record, struct record_header header,
			struct event *ev)
{
	struct clock *clock = indexer->clock;
	bool swap = indexer->attrs->swap;

	indexer->cpu = NO_ID;
	if (header.type == RECORD_FINISHED_ROUND) {
		// Taking the earlier of two rounds keeps one wild time from settling everything.
		clock->settled_ns = MIN(clock->latest_at_round_ns, clock->latest_ns);
		clock->latest_at_round_ns = clock->latest_ns;
		clock->latest_ns = 0;
		return false;
	}
	*ev = (struct event){.time_ns = clock->last_ns, .source = record, .flags = EVENT_SIDEBAND};
	if (header.type >= RECORD_ATTR)
		return true;

	const struct attr *attr = ev->args = attr_of_record(indexer->attrs, record, header, swap);
	const uint8_t *end = record + header.size;

	if (!attr || header.size < RECORD_HEADER_BYTES + attr->trailer.size) {
		indexer->block->bad_records++;
		return false;
	}

	// The records that perf makes up for what existed before it started have no time.
	uint64_t time = attr->trailer.time ? load_u64(end - attr->trailer.time, swap) : 0;
	uint32_t cpu = attr->trailer.cpu ? load_u32(end - attr->trailer.cpu, swap) : UINT32_MAX;

	if (!time || time == UINT64_MAX)
		return true;

	int64_t own_ns = event_time(time);

	indexer->block->steps_back |= own_ns < clock->last_ns;
	ev->time_ns = header.type == RECORD_LOST ? loss_time(indexer, own_ns, cpu) : own_ns;
	indexer->cpu = cpu < LIMIT_CPUS && header.type != RECORD_LOST ? (int32_t)cpu : NO_ID;
	end_run(indexer, own_ns);
	return true;
}

// A sample on another CPU than the last, or earlier. Returns whether it is sound, and belongs to
// this block. Where a long buffer ends, so does the block: with the start of the next buffer in it,
// it would need sorting, and stay in the merge for a whole round.
static bool start_run(struct indexer *indexer, const struct event *ev, int64_t last_ns)
{
	struct block *block = indexer->block;
	bool steps_back = ev->time_ns < last_ns && ev != block->pages->events.items;

	if (ev->cpu < NO_ID || ev->cpu >= LIMIT_CPUS)
		return false;
	indexer->is_cut = steps_back && ev->cpu != indexer->cpu && indexer->clock->in_long_run;
	if (indexer->is_cut)
		return false;
	end_run(indexer, last_ns);
	block->steps_back |= steps_back;
	indexer->cpu = ev->cpu;
	return true;
}

static bool is_special(uint32_t type)
{
	return type == RECORD_ATTR || type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

// Takes samples while they come, are whole, and have room. Returns the record that it stopped at.
// It is inlined twice, so the usual byte order costs no test.
static ALWAYS_INLINE const uint8_t *index_samples(struct indexer *indexer, const uint8_t *record,
						  const uint8_t *end, bool swap)
{
	event_list *events = &indexer->block->pages->events;
	struct event *ev = events->items + events->count, *full = events->items + events->capacity;
	const struct attr_set attrs = *indexer->attrs;
	int64_t last_ns = indexer->clock->last_ns;

	while (end - record >= RECORD_HEADER_BYTES && ev < full) {
		struct record_header header = record_header_at(record, swap);

		if (UNLIKELY(header.type != RECORD_SAMPLE || header.size > end - record))
			break;
		prefetch_ahead(record, ev);

		const struct attr *attr = attr_of_sample(&attrs, record, header.size, swap);

		if (UNLIKELY(!attr || header.size < attr->sample.size))
			break;
		sample_to_event(attr, record, header.size, last_ns, ev, swap);
		if (UNLIKELY(ev->cpu != indexer->cpu || ev->time_ns < last_ns) &&
		    !start_run(indexer, ev, last_ns))
			break;
		record += header.size;
		ev++;
		if (!swap && attr->raw_is_next) {
			fast_path_add(indexer->fast_path, &attrs, attr, ev - 1);
			record = fast_path_follow(indexer->fast_path, record, end, &ev, full);
		}
		last_ns = ev[-1].time_ns;
	}
	events->count = (size_t)(ev - events->items);
	end_run(indexer, last_ns);
	return record;
}

static enum block_end index_records(struct block *block, size_t available,
				    struct index_scratch *scratch, struct clock *clock)
{
	struct indexer indexer = {&scratch->fast_path, block, scratch->attrs, clock, .cpu = NO_ID};
	const struct attr_set *attrs = scratch->attrs;
	const uint8_t *record = block->bytes, *end = record + available;
	event_list *events = &block->pages->events;

	block->time_before_ns = clock->last_ns;
	block->bad_records = 0;
	for (events->count = 0;;) {
		ARRAY_RESERVE(*events, events->count + 1);
		record = attrs->swap ? index_samples(&indexer, record, end, true)
				     : index_samples(&indexer, record, end, false);
		block->size = (size_t)(record - block->bytes);
		if (events->count == events->capacity)
			continue;
		if (indexer.is_cut || end - record < RECORD_HEADER_BYTES)
			return END_OF_BYTES;

		struct record_header header = record_header_at(record, attrs->swap);

		if (header.size < RECORD_HEADER_BYTES || header.type - 1 >= UINT16_MAX)
			return END_AT_DAMAGE;
		if (header.size > end - record)
			return END_OF_BYTES;
		if (is_special(header.type))
			return END_AT_SPECIAL_RECORD;
		if (header.type == RECORD_SAMPLE)
			block->bad_records++;
		else
			events->count += index_other(&indexer, record, header,
						     &events->items[events->count]);
		record += header.size;
	}
}

static const struct event *next_sample(const struct event *ev, const struct event *end)
{
	while (++ev < end)
		if (!(ev->flags & EVENT_SIDEBAND))
			return ev;
	return NULL;
}

// One CPU's samples never step back by much, so one that is far off both its neighbours is corrupt.
// Neighbours that are far apart themselves may be of different threads' buffers, and prove less.
static bool is_wild(const struct event *before, const struct event *ev, const struct event *after)
{
	if (!ev->time_ns && before->time_ns > WILD_EDGE_NS) // zeros begin within the record
		return true;
	return after && ev->cpu != NO_ID && before->cpu == ev->cpu && after->cpu == ev->cpu &&
	       time_is_wild(before->time_ns, ev->time_ns, after->time_ns) &&
	       (after->time_ns - before->time_ns < WILD_NS ||
		MAX(ev->time_ns - after->time_ns, before->time_ns - ev->time_ns) > WILD_EDGE_NS);
}

static void drop_wild(struct block *block)
{
	event_list *events = &block->pages->events;
	struct event *kept = events->items, *end = events->items + events->count;
	const struct event *before = NULL;

	for (const struct event *ev = events->items; ev < end; ev++) {
		if (!(ev->flags & EVENT_SIDEBAND)) {
			if (before && is_wild(before, ev, next_sample(ev, end)))
				continue;
			before = kept;
		}
		if (kept != ev)
			*kept = *ev;
		kept++;
	}
	block->bad_records += end - kept;
	events->count = (size_t)(kept - events->items);
}

static void mute(struct event *ev)
{
	ev->kind = EV_OTHER;
	ev->flags |= ev->type ? 0 : DEFERRED_MUTE;
}

enum block_end block_index(struct block *block, size_t available, struct index_scratch *scratch,
			   struct clock *clock)
{
	enum block_end end = index_records(block, available, scratch, clock);
	event_list *events = &block->pages->events;

	block->ends_at_damage |=
		end == END_AT_DAMAGE &&
		!header_has_magic((struct str){(const char *)block->bytes + block->size,
					       available - block->size});
	if (block->ends_at_damage && events->count &&
	    !(events->items[events->count - 1].flags & EVENT_SIDEBAND))
		mute(&events->items[events->count - 1]);
	clock->in_long_run = !block->steps_back && block->size > BLOCK_BYTES / 2;
	if (block->steps_back)
		drop_wild(block);
	return end;
}

// In events that have been sorted. Neighbours in the file may be alike by a coarse clock.
static void mark_duplicates(struct block *block, bool swap)
{
	event_list *events = &block->pages->events;

	block->duplicates = 0;
	for (struct event *ev = events->items + 1; ev < events->items + events->count; ev++) {
		if (LIKELY(ev->time_ns != ev[-1].time_ns) ||
		    (ev->flags | ev[-1].flags) & (EVENT_SIDEBAND | EVENT_UNTIMED))
			continue;

		const uint8_t *first = ev[-1].source, *second = ev->source;
		size_t size = record_header_at(first, swap).size;

		if (second <= first + size || size != record_header_at(second, swap).size ||
		    memcmp(first, second, size) != 0)
			continue;
		mute(ev);
		block->duplicates++;
	}
}

void block_add_gaps(struct block *block, struct clock *clock)
{
	struct event gap = {.time_ns = clock->last_ns, .cpu = NO_ID, .flags = EVENT_SIDEBAND};

	if (!clock->last_on_cpu.count)
		ARRAY_PUSH(block->gaps, gap);
	for (gap.cpu = 0; (size_t)gap.cpu < clock->last_on_cpu.count; gap.cpu++) {
		gap.time_ns = clock->last_on_cpu.items[gap.cpu];
		clock->last_on_cpu.items[gap.cpu] = 0;
		if (gap.time_ns)
			ARRAY_PUSH(block->gaps, gap);
	}
	block->steps_back = true;
}

void block_sort(struct block *block, struct index_scratch *scratch)
{
	event_list *events = &block->pages->events;

	ARRAY_EACH(gap, block->gaps)
		ARRAY_PUSH(*events, *gap);
	if (!events->count)
		return;
	if (block->steps_back) {
		events_sort(events, &scratch->spare);
		mark_duplicates(block, scratch->attrs->swap);
	}
	block->first_ns = events->items[0].time_ns;
}

void block_index_again(struct block *block, struct index_scratch *scratch)
{
	struct clock clock = {.last_ns = block->time_before_ns};

	block_index(block, block->size, scratch, &clock);
	block_sort(block, scratch);
	free(clock.last_on_cpu.items);
}
