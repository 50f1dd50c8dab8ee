// Puts a recording's records in time order, in fixed memory.
//
// perf writes each CPU's buffer in turn, so time steps back at each. Blocks wait, by their first
// time, until perf's rounds or the end of the file show that nothing earlier can come; then they
// join a merge. A whole recording can be one round, so beyond a budget a waiting block is parked:
// it gives up its pages, and is read again when its time comes, from the file or from a temporary
// one.
#pragma once

#include "readers/perf/feeder.h"
#include "trace/merge.h"

// A record, valid until the next `order_fill`.
struct ordered_record {
	const uint8_t *bytes;
	const struct entry *entry;
};

// Rounds are trusted only this many blocks late, since real recordings break their promise a
// little.
enum { SETTLING_BLOCKS = 8 };

struct lane {
	const struct entry *next, *end;
	const uint8_t *bytes;
	uint64_t sequence;
	struct block *block;
};

typedef ARRAY(struct block *) block_list;

struct order {
	struct header *header;
	struct feeder feeder;
	bool all_scanned;
	int64_t settled_ns, settling[SETTLING_BLOCKS];

	block_list waiting; // a heap, by first time
	size_t waiting_with_pages;
	struct merge merge;
	ARRAY(struct lane) lanes; // by slot in the merge
	ARRAY(size_t) free_slots;
	block_list finished; // their records are still lent out

	// While this is set, `order_fill` stops at a block that would change the trace or the
	// attributes, and holds it for a later call.
	bool stops_at_news;
	struct block *held;

	int spool_fd;
	uint64_t spool_size;
	uint64_t offset, bytes_scanned, bytes_finished; // for progress
};

// Then add the sections to `feeder.scanner`.
void order_init(struct order *order, struct header *header);
void order_deinit(struct order *order);

// Writes up to `room` records, and none at the end.
struct error *order_fill(struct order *order, struct ordered_record *records, size_t room,
			 size_t *count) MUST_USE;

struct order_progress {
	double finished; // of what has been scanned, or negative before anything is
	uint64_t offset; // up to which it has
	bool all_scanned;
};

static inline struct order_progress order_progress(const struct order *order)
{
	double scanned = (double)order->bytes_scanned;

	return (struct order_progress){scanned > 0 ? (double)order->bytes_finished / scanned : -1,
				       order->offset, order->all_scanned};
}
