// A block is a run of whole records as they lie in the file, with an index that lists them by time.
// Blocks are the sorted streams that get merged.
#pragma once

#include "readers/perf/attrs.h"

enum { BLOCK_BYTES = 128 << 10 };

// Stands in the index for records that were skipped as damaged.
enum { RECORD_DAMAGE = 0 };

struct entry {
	int64_t time_ns;
	uint32_t offset;
	uint16_t attr;
	uint8_t type; // UINT8_MAX for any larger one
};

typedef ARRAY(struct entry) entry_list;

// The memory of a block, which is reused from block to block.
struct pages {
	struct pages *next_free;
	entry_list entries, spare;
	size_t size; // of the room in `bytes`, less PAYLOAD_SLACK
	uint8_t bytes[];
};

struct pages *pages_create(size_t size);
void pages_destroy(struct pages *pages);

// What indexing carries from one block to the next.
struct clock {
	int64_t last_ns; // of the previous record; a record without a time keeps its place by it
	int64_t latest_ns, latest_at_round_ns;
	int64_t settled_ns; // perf's rounds promise that nothing earlier is still to come
	ARRAY(int64_t) last_on_cpu;
};

struct block {
	struct pages *pages; // NULL while it is parked
	size_t size;
	uint64_t sequence; // in the recording
	int64_t first_ns;
	int64_t settled_ns; // as of its end

	const struct input *input;
	uint64_t offset; // in the input; for records that were compressed, about there
	bool in_place; // it can be read again from there
	uint64_t spooled_at;

	bool is_description; // one record that must be applied before any later block is indexed
	int64_t bad_records;
	char *damage; // what was wrong with the bytes that follow it, or NULL
	bool is_last; // of a file that ends early

	// To index it again with the same result.
	int64_t time_before_ns;
	ARRAY(int64_t) loss_times;
};

void block_destroy(struct block *block);

// Why indexing stopped, at `block->size`.
enum block_end { END_OF_BYTES, END_AT_DAMAGE, END_AT_SPECIAL_RECORD };

// Takes in whole records from the first `available` bytes of the block's pages.
enum block_end block_index(struct block *block, size_t available, const struct attr_set *attrs,
			   struct clock *clock);

// Completes the index, once the block's damage is known.
void block_sort(struct block *block, int64_t last_ns);

// Both steps again, for a block whose pages were given up and have been filled anew.
void block_index_again(struct block *block, const struct attr_set *attrs);
