// A block is a run of whole records as they lie in the file, and their events in time order. Blocks
// are the chunks of trace/sorter.h.
//
// Blocks may be made on a second thread, which must leave the trace alone. So a record that needs
// the trace is deferred: its event has no `type`, its `source` is the record, and its `args` the
// record's attr, if it has one. An event without a source starts a gap on its CPU, where damage was
// skipped.
#pragma once

#include "readers/perf/fast_path.h"
#include "trace/sorter.h"

// The largest record fits.
enum { BLOCK_BYTES = 64 << 10 };

// A flag of a deferred sample: it is counted, but takes no effect.
enum { DEFERRED_MUTE = 128 };

// The memory of a block, which is reused from block to block.
struct pages {
	struct pages *next_free;
	event_list events;
	size_t size; // of the room in `bytes`, less PAYLOAD_SLACK
	uint8_t bytes[];
};

struct pages *pages_create(size_t size);
void pages_destroy(struct pages *pages);

// What is used to index any block. Starts zeroed but for the attributes.
struct index_scratch {
	const struct attr_set *attrs;
	event_list spare;
	struct fast_path fast_path;
};

// What indexing carries from one block to the next.
struct clock {
	int64_t last_ns; // of the previous record; a record without a time keeps its place by it
	int64_t latest_ns, latest_at_round_ns; // in this round, and in the one before
	int64_t settled_ns; // perf's rounds promise that nothing earlier is still to come
	ARRAY(int64_t) last_on_cpu;
	bool in_long_run; // the previous block was large, and in order
};

struct block {
	struct pages *pages; // NULL while it is evicted
	const uint8_t *bytes; // in the pages, or in the mapped file
	size_t size;
	bool is_mapped;
	uint64_t sequence; // in the recording
	int64_t first_ns;
	int64_t settled_ns; // as of its end
	bool ends_at_damage; // which may have begun within its last record
	bool steps_back; // in time, somewhere

	const struct input *input;
	uint64_t offset; // in the input; for records that were compressed, about there
	bool in_place; // it can be read again from there
	uint64_t spooled_at;

	bool is_description; // one record that must be applied before any later block is indexed
	int64_t bad_records, duplicates;
	event_list gaps; // one for each CPU that may have had records in the damage
	char *damage; // what was wrong with the bytes that follow it, or NULL
	enum anomaly_kind damage_kind;

	// To index it again with the same result.
	int64_t time_before_ns;
	ARRAY(int64_t) loss_times;
};

void block_destroy(struct block *block);

// Why indexing stopped, at `block->size`.
enum block_end { END_OF_BYTES, END_AT_DAMAGE, END_AT_SPECIAL_RECORD };

// Makes an event of each whole record in the block's first `available` bytes.
enum block_end block_index(struct block *block, size_t available, struct index_scratch *scratch,
			   struct clock *clock);

// For a block after which records are missing. They may be of any CPU, from its last record on.
void block_add_gaps(struct block *block, struct clock *clock);

// Puts the events in order, once the block's gaps are known.
void block_sort(struct block *block, struct index_scratch *scratch);

// Both steps again, for a block whose pages were given up and have been filled anew.
void block_index_again(struct block *block, struct index_scratch *scratch);
