// One CPU's records, out of the pages of the kernel's ring buffer (kernel/trace/ring_buffer.c).
#pragma once

#include "readers/tracedat/file.h"

// The word after a page's time stamp holds the length of its records, and these.
#define PAGE_MISSED_EVENTS (UINT64_C(1) << 31)
#define PAGE_MISSED_STORED (UINT64_C(1) << 30) // their count follows the records
#define PAGE_LENGTH_MASK (PAGE_MISSED_STORED - 1)

enum page_item {
	ITEM_EVENT, // `payload` and `payload_size`, at `stamp`
	ITEM_GAP, // events are missing here; `lost` says how many, or is UNKNOWN
	ITEM_REFILL, // call `pages_refill`, which ends the life of every payload so far
	ITEM_END,
};

struct pages {
	const uint8_t *at, *end; // what is left of the current page
	uint64_t stamp;
	const uint8_t *payload; // followed by PAYLOAD_SLACK
	size_t payload_size;
	int64_t lost;
	bool swap;

	struct dat_file *file;
	struct dat_extent extent;
	struct buffer block; // some pages
	size_t block_size; // how much to read at once
	size_t next_page; // in the block
	uint64_t block_offset, offset; // in the file: of this block, and of the next
	uint64_t page_stamp; // of the last sound page
	uint64_t peeked_at, peeked_stamp; // the first of the block at that offset
	uint64_t chunks_left;
	unsigned bad_chunks; // in a row
	bool has_gap; // after this block
	bool is_cut, at_end;
};

void pages_init(struct pages *pages, struct dat_file *file, const struct dat_extent *extent,
		size_t block_size);
void pages_deinit(struct pages *pages);

struct error *pages_refill(struct pages *pages) MUST_USE;

// A record starts with a word that holds its type and the time since the record before it. Up to
// this type, it is an event whose payload has that many words.
enum { RECORD_LARGEST_SMALL = 28, RECORD_TYPE_BITS = 5, RECORD_DELTA_BITS = 27 };

struct record_header {
	uint32_t type, delta;
};

// The two are bit fields, whose order follows the byte order.
static inline struct record_header record_header_at(const uint8_t *at, bool swap)
{
	uint32_t word = load_u32(at, swap);

	if (swap != HOST_IS_BIG_ENDIAN)
		return (struct record_header){word >> RECORD_DELTA_BITS,
					      word & ((1U << RECORD_DELTA_BITS) - 1)};
	return (struct record_header){word & ((1U << RECORD_TYPE_BITS) - 1),
				      word >> RECORD_TYPE_BITS};
}

struct page_survey {
	int64_t events;
	uint64_t span; // from the page's time stamp to its last record
	bool has_stamps; // absolute ones, which `span` cannot follow
};

// A look at a page's records, which notes no damage.
struct page_survey page_survey(const uint8_t *at, const uint8_t *end, bool swap);

enum page_item pages_next_rare(struct pages *pages);

// Damage is noted, and shows as a gap.
static inline enum page_item pages_next(struct pages *pages)
{
	struct record_header header = record_header_at(pages->at, pages->swap);
	size_t size = 4 * (size_t)header.type;

	if (UNLIKELY(header.type - 1 >= RECORD_LARGEST_SMALL ||
		     4 + size > (size_t)(pages->end - pages->at)))
		return pages_next_rare(pages);
	pages->stamp += header.delta;
	pages->payload = pages->at + 4;
	pages->payload_size = size;
	pages->at += 4 + size;
	return ITEM_EVENT;
}
