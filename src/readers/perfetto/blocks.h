// Gives a trace's events to the sorter. Its packets are in no order of time: each CPU
// and each program fills its own, and the buffers are written out one after another.
//
// So the file is first divided into blocks, of which only the place and the earliest time are kept.
// A block is decoded when its time comes, and merged with those that overlap it. What cannot be
// read again from the file, because it was compressed or depends on earlier packets, is kept in a
// temporary file.
#pragma once

#include "readers/perfetto/bundle.h"
#include "trace/sorter.h"

struct block {
	int64_t first_ns;
	uint64_t offset;
	uint32_t size, rank; // events of equal time go by rank
	struct bundle_setting setting;
	bool is_copy; // it is in the temporary file
	bool is_records; // and holds records, not packets
	struct decoded *decoded; // while it is in the merge
};

// Starts zeroed, but for `trace`.
struct blocks {
	struct trace *trace;
	ARRAY(struct block) all;
	struct block growing;

	// The temporary file, whose end is in memory.
	struct buffer tail;
	uint64_t spilled;
	int fd;
	bool has_file;

	record_list unsorted;
	struct arena unsorted_bytes;
	size_t unsorted_size;

	struct sorter sorter; // each event has only a time, a CPU, a tid, flags, and its record as
			      // `source`
	size_t decoded_count, resident_bytes;
	event_list spare;
};

void blocks_deinit(struct blocks *blocks);

enum { NOT_IN_FILE = -1 };

// Adds a packet that holds a bundle. `framed` has its tag and length, and is at `offset`.
struct error *blocks_add_packet(struct blocks *blocks, struct str framed, int64_t offset,
				int64_t first_ns, struct bundle_setting setting) MUST_USE;

// The next packet starts a block, since what lies before it must not be read again.
void blocks_break(struct blocks *blocks);

// Adds an event that is decoded already. Its bytes are copied.
struct error *blocks_add_record(struct blocks *blocks, struct record record) MUST_USE;

// After the last addition. They must not move afterwards.
struct error *blocks_start(struct blocks *blocks) MUST_USE;
