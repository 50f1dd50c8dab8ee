#include "readers/perf/block.h"

#include "base/limits.h"

struct pages *pages_create(size_t size)
{
	struct pages *pages = xrealloc(NULL, 1, sizeof(*pages) + size + PAYLOAD_SLACK);

	*pages = (struct pages){.size = size};
	memset(pages->bytes + size, 0, PAYLOAD_SLACK);
	return pages;
}

void pages_destroy(struct pages *pages)
{
	if (!pages)
		return;
	free(pages->entries.items);
	free(pages->spare.items);
	free(pages);
}

void block_destroy(struct block *block)
{
	if (!block)
		return;
	pages_destroy(block->pages);
	free(block->loss_times.items);
	free(block->damage);
	free(block);
}

static bool is_special(uint32_t type)
{
	return type == RECORD_ATTR || type == RECORD_TRACING_DATA || type == RECORD_AUXTRACE ||
	       type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

struct indexer {
	struct block *block;
	const struct attr_set *attrs;
	struct clock *clock;
	size_t losses;
};

// A LOST record is written, and stamped, when there is room again. The gap began at its CPU's last
// record, and waits that end elsewhere meanwhile are only known to be uncertain if it comes there.
static int64_t loss_time(struct indexer *indexer, int64_t own_ns, uint32_t cpu)
{
	const struct clock *clock = indexer->clock;
	int64_t last_ns = cpu < clock->last_on_cpu.count ? clock->last_on_cpu.items[cpu] : 0;

	if (indexer->losses == indexer->block->loss_times.count)
		ARRAY_PUSH(indexer->block->loss_times, last_ns ? MIN(last_ns, own_ns) : own_ns);
	return indexer->block->loss_times.items[indexer->losses++];
}

// Any record but a sample. Returns whether it belongs in the index.
static bool index_other(struct indexer *indexer, const uint8_t *record, struct record_header header,
			struct entry *entry)
{
	struct clock *clock = indexer->clock;
	bool swap = indexer->attrs->swap;

	if (header.type == RECORD_FINISHED_ROUND) {
		clock->settled_ns = clock->latest_at_round_ns;
		clock->latest_at_round_ns = clock->latest_ns;
		return false;
	}
	entry->time_ns = clock->last_ns;
	if (header.type >= RECORD_ATTR)
		return true;

	const struct attr *attr = attr_of_record(indexer->attrs, record, header, swap);
	const uint8_t *end = record + header.size;

	if (!attr || header.size < RECORD_HEADER_BYTES + attr->trailer.size) {
		indexer->block->bad_records++;
		return false;
	}

	// The records that perf makes up for what existed before it started have no time.
	uint64_t time = attr->trailer.time ? load_u64(end - attr->trailer.time, swap) : 0;
	uint32_t cpu = attr->trailer.cpu ? load_u32(end - attr->trailer.cpu, swap) : UINT32_MAX;

	entry->attr = attr->index;
	if (time && time != UINT64_MAX)
		entry->time_ns = clock->last_ns = event_time(time);
	clock->latest_ns = MAX(clock->latest_ns, entry->time_ns);
	if (header.type == RECORD_LOST)
		entry->time_ns = loss_time(indexer, entry->time_ns, cpu);
	else if (time && cpu < LIMIT_CPUS)
		ARRAY_AT(clock->last_on_cpu, cpu) = entry->time_ns;
	return true;
}

static inline __attribute__((always_inline)) bool index_sample(struct indexer *indexer,
							       const uint8_t *record,
							       struct record_header header,
							       struct entry *entry, bool swap)
{
	const struct attr *attr = attr_of_record(indexer->attrs, record, header, swap);
	struct clock *clock = indexer->clock;
	uint32_t cpu = 0;

	if (UNLIKELY(!attr || header.size < attr->sample.size ||
		     (attr->sample.cpu &&
		      (cpu = load_u32(record + attr->sample.cpu, swap)) >= LIMIT_CPUS &&
		      cpu != UINT32_MAX))) {
		indexer->block->bad_records++;
		return false;
	}
	if (LIKELY(attr->sample.time))
		clock->last_ns = event_time(load_u64(record + attr->sample.time, swap));
	entry->time_ns = clock->last_ns;
	entry->attr = attr->index;
	clock->latest_ns = MAX(clock->latest_ns, entry->time_ns);
	if (LIKELY(cpu < LIMIT_CPUS))
		ARRAY_AT(clock->last_on_cpu, cpu) = entry->time_ns;
	return true;
}

// Inlined twice, so that the usual byte order costs no test.
static inline __attribute__((always_inline)) enum block_end
index_records(struct indexer *indexer, size_t available, bool swap)
{
	struct pages *pages = indexer->block->pages;
	enum block_end end = END_OF_BYTES;
	size_t at = 0, count = 0;

	while (at + RECORD_HEADER_BYTES <= available) {
		const uint8_t *record = pages->bytes + at;
		struct record_header header = record_header_at(record, swap);

		if (UNLIKELY(header.size < RECORD_HEADER_BYTES || header.type - 1 >= UINT16_MAX)) {
			end = END_AT_DAMAGE;
			break;
		}
		if (UNLIKELY(header.size > available - at))
			break;
		if (UNLIKELY(header.type != RECORD_SAMPLE) && is_special(header.type)) {
			end = END_AT_SPECIAL_RECORD;
			break;
		}
		ARRAY_RESERVE(pages->entries, count + 1);

		struct entry *entry = &pages->entries.items[count];

		*entry = (struct entry){.offset = (uint32_t)at,
					.type = (uint8_t)MIN(header.type, UINT8_MAX)};
		count += LIKELY(header.type == RECORD_SAMPLE)
				 ? index_sample(indexer, record, header, entry, swap)
				 : index_other(indexer, record, header, entry);
		at += header.size;
	}
	pages->entries.count = count;
	indexer->block->size = at;
	return end;
}

enum block_end block_index(struct block *block, size_t available, const struct attr_set *attrs,
			   struct clock *clock)
{
	struct indexer indexer = {.block = block, .attrs = attrs, .clock = clock};

	block->time_before_ns = clock->last_ns;
	block->bad_records = 0;
	return attrs->swap ? index_records(&indexer, available, true)
			   : index_records(&indexer, available, false);
}

static const struct entry *end_of_run(const struct entry *at, const struct entry *end)
{
	while (at < end && ++at < end && at[-1].time_ns <= at->time_ns)
		continue;
	return at;
}

static void merge_runs(const struct entry *a, const struct entry *b, const struct entry *b_end,
		       struct entry *out)
{
	const struct entry *a_end = b;

	while (a < a_end && b < b_end) {
		bool from_b = b->time_ns < a->time_ns;

		*out++ = *(from_b ? b : a);
		a += !from_b;
		b += from_b;
	}
	memcpy(out, a, (size_t)(a_end - a) * sizeof(*a));
	memcpy(out + (a_end - a), b, (size_t)(b_end - b) * sizeof(*b));
}

// A stable merge sort of the runs that are there: one for each CPU's buffer.
static void sort_entries(struct pages *pages)
{
	size_t count = pages->entries.count;

	for (;;) {
		const struct entry *start = pages->entries.items, *end = start + count;

		if (end_of_run(start, end) == end)
			return;
		ARRAY_RESERVE(pages->spare, count);
		for (const struct entry *at = start; at < end;) {
			const struct entry *middle = end_of_run(at, end),
					   *next = end_of_run(middle, end);

			merge_runs(at, middle, next, pages->spare.items + (at - start));
			at = next;
		}

		entry_list sorted = pages->spare;

		pages->spare = pages->entries;
		pages->entries = sorted;
		pages->entries.count = count;
	}
}

void block_sort(struct block *block, int64_t last_ns)
{
	struct pages *pages = block->pages;

	if (block->damage && !block->is_last)
		ARRAY_PUSH(pages->entries,
			   (struct entry){.time_ns = last_ns, .type = RECORD_DAMAGE});
	if (!pages->entries.count)
		return;
	sort_entries(pages);
	block->first_ns = pages->entries.items[0].time_ns;
}

void block_index_again(struct block *block, const struct attr_set *attrs)
{
	struct clock clock = {.last_ns = block->time_before_ns};

	block_index(block, block->size, attrs, &clock);
	block_sort(block, clock.last_ns);
	free(clock.last_on_cpu.items);
}
