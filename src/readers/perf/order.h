// Gives a recording's blocks to the sorter.
//
// perf writes each CPU's buffer in turn, so time steps back at each. Blocks wait until perf's
// rounds or the end of the file show that nothing earlier can come. A whole recording can be one
// round, so beyond the sorter's budget a waiting block is evicted: it gives up its memory, and is
// read again when its time comes, from the file or a temporary one.
//
// None of this touches the trace, so it can run on a thread of its own.
#pragma once

#include "readers/perf/scanner.h"

typedef ARRAY(struct block *) block_list;

struct damage_note {
	enum anomaly_kind kind;
	int64_t count;
	const struct input *input;
	char *text;
};

// A hand-over between two cores costs as much as some dozens of events.
enum { MERGED_BATCH_EVENTS = 2048 };

// The next events, and whatever else was met on the way to them. It is valid until it is filled
// again or released. A batch starts zeroed.
struct merged_batch {
	struct event events[MERGED_BATCH_EVENTS];
	size_t count;
	bool is_irregular; // an event is deferred, or earlier than the one before it
	ARRAY(struct damage_note) notes;
	const uint8_t *description; // a record to apply before the next batch is filled, or NULL
	double progress;
	bool is_last;
	block_list finished; // blocks that no later batch needs
};

// Rounds are trusted only this many blocks late, since real recordings break their promise a
// little.
enum { SETTLING_BLOCKS = 8 };

struct order {
	struct sorter sorter;
	struct scanner scanner;
	int64_t settling[SETTLING_BLOCKS];
	struct merged_batch *filling;
	struct pages *free_pages;

	int spool_fd;
	uint64_t spool_size;
	uint64_t bytes_scanned, bytes_finished;
};

// Then add the sections to the scanner. It must not move.
void order_init(struct order *order, const struct attr_set *attrs);

// Release every batch first.
void order_deinit(struct order *order);

// Batches must be filled again, or released, in the order in which they were filled.
struct error *order_fill(struct order *order, struct merged_batch *merged) MUST_USE;
void order_release(struct order *order, struct merged_batch *merged);
