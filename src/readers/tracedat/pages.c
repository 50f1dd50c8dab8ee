#include "readers/tracedat/pages.h"

#include <inttypes.h>

#include "base/units.h"
#include "trace/wild.h"

enum { RECORD_LARGE = 0, RECORD_PADDING = 29, RECORD_TIME_EXTEND = 30, RECORD_TIME_STAMP = 31 };

// `pages_next` reads a word before it looks at the length, so there must always be one.
static void leave_page(struct pages *pages)
{
	static const uint8_t nothing[4];

	pages->at = pages->end = nothing;
}

void pages_init(struct pages *pages, struct dat_file *file, const struct dat_extent *extent,
		size_t block_size)
{
	*pages = (struct pages){
		.swap = file->swap,
		.file = file,
		.extent = *extent,
		.block_size = MAX(block_size / extent->page_size, 1) * extent->page_size,
		.offset = extent->offset,
	};
	leave_page(pages);
}

void pages_deinit(struct pages *pages)
{
	buffer_deinit(&pages->block);
}

static void note_cut(struct pages *pages)
{
	struct trace *trace = pages->file->trace;

	trace->is_broken = pages->is_cut = pages->has_gap = pages->at_end = true;
	if (!trace->anomalies[ANOMALY_TRUNCATED].count)
		trace_note(trace, ANOMALY_TRUNCATED, 1,
			   "byte %" PRIu64 ": the file ends before the data of CPU %" PRIu32
			   " does",
			   input_size(trace->input), pages->extent.cpu);
}

static void note_damage(struct pages *pages, const char *what)
{
	uint64_t offset = pages->block_offset;

	pages->file->trace->is_broken = true;
	if (!pages->extent.is_packed)
		offset += pages->next_page - pages->extent.page_size;
	trace_note(pages->file->trace, ANOMALY_BAD_PACKET, 1,
		   "byte %" PRIu64 ", CPU %" PRIu32 ": %s", offset, pages->extent.cpu, what);
}

static struct error *read_plain(struct pages *pages)
{
	uint64_t left = pages->extent.offset + pages->extent.size - pages->offset;
	size_t wanted = (size_t)MIN(left, pages->block_size);

	TRY(dat_read(pages->file, pages->offset, wanted, &pages->block));
	pages->offset += wanted;
	pages->at_end = wanted == left;
	pages->has_gap = pages->at_end && pages->file->may_be_shifted;
	if (pages->block.length < wanted)
		note_cut(pages);
	return NULL;
}

static struct error *read_packed(struct pages *pages)
{
	enum { MOST_BAD_CHUNKS = 8 }; // then their sizes are damaged too, and lead nowhere
	enum chunk_state state;

	if (pages->offset == pages->extent.offset) {
		TRY(dat_read(pages->file, pages->offset, 4, &pages->block));
		pages->chunks_left =
			pages->block.length == 4 ? load_u32(pages->block.data, pages->swap) : 1;
		pages->offset += 4;
		pages->block.length = 0;
		pages->at_end = !pages->chunks_left;
		pages->has_gap = pages->at_end && pages->extent.size > 8;
		if (pages->has_gap)
			note_damage(pages, "its count of chunks is zeroed");
		return NULL;
	}
	TRY(dat_read_chunk(pages->file, &pages->offset, &pages->block, &state));
	// Some releases of trace-cmd leave the count out of the size, and some do not.
	pages->bad_chunks = state == CHUNK_WHOLE ? 0 : pages->bad_chunks + 1;
	pages->at_end = !--pages->chunks_left || pages->bad_chunks > MOST_BAD_CHUNKS ||
			pages->offset + 4 >= pages->extent.offset + pages->extent.size;
	if (state == CHUNK_CUT ||
	    (pages->chunks_left && pages->offset + 8 > input_size(pages->file->trace->input))) {
		note_cut(pages);
	} else if (state == CHUNK_DAMAGED || (pages->at_end && pages->chunks_left)) {
		note_damage(pages, "a compressed chunk is damaged");
		pages->has_gap = true;
	}
	return NULL;
}

struct error *pages_refill(struct pages *pages)
{
	leave_page(pages);
	pages->next_page = 0;
	pages->block_offset = pages->offset;
	return pages->extent.is_packed ? read_packed(pages) : read_plain(pages);
}

static enum page_item skip_page(struct pages *pages, const char *why)
{
	// The last page of a cut file is short, which has been said already.
	if (!pages->is_cut || pages->next_page <= pages->block.length)
		note_damage(pages, why);
	leave_page(pages);
	pages->lost = UNKNOWN;
	return ITEM_GAP;
}

static void note_missed_events(struct pages *pages, uint64_t count)
{
	struct trace *trace = pages->file->trace;

	pages->lost = known_if(count && count <= INT64_MAX, (int64_t)count);
	trace_note(trace, pages->lost == UNKNOWN ? ANOMALY_UNCOUNTED_LOSS : ANOMALY_LOST_EVENTS,
		   pages->lost == UNKNOWN ? 1 : pages->lost, "CPU %" PRIu32 ", before %s s",
		   pages->extent.cpu,
		   format_time(dat_clock_time(&pages->file->clock, pages->extent.cpu, pages->stamp))
			   .text);
}

// The time of the page after the current one; after the last, when the recording stopped; or 0.
static uint64_t stamp_ahead(struct pages *pages)
{
	SCOPED_BUFFER struct buffer next = {0};
	uint64_t offset = pages->offset;
	enum chunk_state state;

	if (pages->next_page + sizeof(uint64_t) <= pages->block.length)
		return load_u64(pages->block.data + pages->next_page, pages->swap);
	if (pages->at_end)
		return pages->file->stopped_ns;
	if (pages->peeked_at == offset)
		return pages->peeked_stamp;
	// What is wrong with it will be said when it is read.
	error_destroy(pages->extent.is_packed
			      ? dat_read_chunk(pages->file, &offset, &next, &state)
			      : dat_read(pages->file, offset, sizeof(uint64_t), &next));
	pages->peeked_at = pages->offset;
	return pages->peeked_stamp =
		       next.length < sizeof(uint64_t) ? 0 : load_u64(next.data, pages->swap);
}

// Whether the clock cannot have gone to `stamp`. Every later time of the page would build on it.
static bool is_wild(struct pages *pages, uint64_t stamp)
{
	// Before a CPU's first page there is no time to compare, but the recording's end tells too.
	if (stamp - pages->stamp <= WILD_NS ||
	    (!pages->page_stamp && stamp <= pages->file->stopped_ns))
		return false;

	uint64_t ahead = stamp_ahead(pages);

	return ahead &&
	       time_is_wild(event_time(pages->stamp), event_time(stamp), event_time(ahead));
}

struct page_survey page_survey(const uint8_t *at, const uint8_t *end, bool swap)
{
	struct page_survey survey = {0};

	for (struct record_header header; end - at >= 8; survey.span += header.delta) {
		header = record_header_at(at, swap);

		uint64_t word = load_u32(at + 4, swap);

		survey.events += header.type < RECORD_PADDING;
		survey.has_stamps |= header.type == RECORD_TIME_STAMP;
		if (header.type == RECORD_TIME_EXTEND)
			survey.span += word << RECORD_DELTA_BITS;

		uint64_t size = header.type >= RECORD_TIME_EXTEND        ? 4
				: header.type - 1 < RECORD_LARGEST_SMALL ? 4 * (uint64_t)header.type
									 : word & ~UINT64_C(3);

		at += MIN(4 + size, (uint64_t)(end - at));
	}
	return survey;
}

// A CPU's first page has none before it. It is too early if the silence after it dwarfs the rest.
static bool starts_too_early(struct pages *pages, uint64_t stamp, const uint8_t *records,
			     size_t length)
{
	uint64_t stopped = pages->file->stopped_ns, ahead = stamp_ahead(pages);
	uint64_t end = stamp + page_survey(records, records + length, pages->swap).span;

	return end < ahead && ahead < stopped &&
	       silence_dwarfs(event_time(ahead - end), event_time(stopped - ahead + (end - stamp)));
}

// Where bytes may be missing, other bytes can pass for records, with any time.
static bool outlasts_next_page(struct pages *pages, uint64_t stamp, const uint8_t *records,
			       size_t length)
{
	struct page_survey survey = page_survey(records, records + length, pages->swap);
	uint64_t ahead = stamp_ahead(pages);

	return !survey.has_stamps && stamp < ahead && stamp + survey.span > ahead;
}

// True if a gap comes before the page's records.
static bool enter_page(struct pages *pages)
{
	const struct dat_file *file = pages->file;
	struct cursor cur = cursor_over(
		pages->block.data + pages->next_page,
		MIN(pages->extent.page_size, pages->block.length - pages->next_page), pages->swap);

	pages->next_page += pages->extent.page_size;

	uint64_t stamp = cursor_u64(&cur);
	uint64_t commit = cursor_uint(&cur, file->long_size), length = commit & PAGE_LENGTH_MASK;

	if (cursor_overran(&cur) || length > pages->extent.page_size - cur.at ||
	    (length > cursor_left(&cur) && !pages->is_cut))
		return skip_page(pages, "a page claims more than it can hold") == ITEM_GAP;
	if (!stamp && !commit)
		return skip_page(pages, "a page is zeroed") == ITEM_GAP;
	if (length && stamp < pages->stamp && stamp <= pages->page_stamp)
		return skip_page(pages, "a page is no later than the one before it") == ITEM_GAP;
	if (is_wild(pages, stamp) ||
	    (!pages->page_stamp && starts_too_early(pages, stamp, cur.data + cur.at,
						    (size_t)MIN(length, cursor_left(&cur)))))
		return skip_page(pages, "a page's time is far from its neighbours'") == ITEM_GAP;
	if (file->may_be_shifted && outlasts_next_page(pages, stamp, cur.data + cur.at,
						       (size_t)MIN(length, cursor_left(&cur))))
		return skip_page(pages, "a page ends after the next begins") == ITEM_GAP;
	pages->stamp = pages->page_stamp = stamp;
	pages->at = cur.data + cur.at;
	pages->end = pages->at + MIN(length, cursor_left(&cur));
	if (!(commit & PAGE_MISSED_EVENTS))
		return false;
	cursor_skip(&cur, length);
	note_missed_events(pages,
			   commit & PAGE_MISSED_STORED ? cursor_uint(&cur, file->long_size) : 0);
	return true;
}

// An absolute stamp has 59 bits, and takes the rest from the time before it.
static uint64_t complete_stamp(uint64_t stamp, uint64_t before)
{
	uint64_t unit = UINT64_C(1) << 59, high = before & -unit;

	stamp |= high;
	return high && stamp < before ? stamp + unit : stamp;
}

// Reads one record of any type. ITEM_END means that it was not an event.
static enum page_item read_record(struct pages *pages)
{
	struct cursor cur = cursor_over(pages->at, (size_t)(pages->end - pages->at), pages->swap);
	struct record_header header = record_header_at(pages->at, pages->swap);
	bool is_small = header.type != RECORD_LARGE && header.type <= RECORD_LARGEST_SMALL;

	if (header.type == RECORD_PADDING && !header.delta) { // up to the end of the page
		leave_page(pages);
		return ITEM_END;
	}
	cursor_skip(&cur, 4);

	uint64_t word = is_small ? 0 : cursor_u32(&cur);
	uint64_t time = word << RECORD_DELTA_BITS | header.delta;

	if (header.type >= RECORD_TIME_EXTEND) {
		time = header.type == RECORD_TIME_STAMP ? complete_stamp(time, pages->stamp)
							: pages->stamp + time;
		if (is_wild(pages, time))
			return skip_page(pages, "a time is far from its page's");
		pages->stamp = time;
	} else {
		// The length of a large event, or of a discarded one, includes its own word.
		uint64_t size = is_small   ? 4 * (uint64_t)header.type
				: word < 4 ? UINT64_MAX
					   : (word - 1) & ~UINT64_C(3);

		pages->stamp += header.delta;
		pages->payload = cursor_bytes(&cur, size);
		pages->payload_size = (size_t)size;
	}
	if (cursor_overran(&cur))
		return skip_page(pages, "a record runs past the end of its page");
	pages->at += cur.at;
	return header.type < RECORD_PADDING ? ITEM_EVENT : ITEM_END;
}

enum page_item pages_next_rare(struct pages *pages)
{
	for (;;) {
		if (pages->at < pages->end) {
			enum page_item item = read_record(pages);

			if (item != ITEM_END)
				return item;
		} else if (pages->next_page >= pages->block.length) {
			break;
		} else if (enter_page(pages)) {
			return ITEM_GAP;
		}
	}
	if (!pages->has_gap)
		return pages->at_end ? ITEM_END : ITEM_REFILL;
	pages->has_gap = false;
	pages->lost = UNKNOWN;
	return ITEM_GAP;
}
