// Brings a trace's events into time order, in fixed memory. Every format that has several buffers
// goes through here.
//
// A reader splits its input into chunks, and says when the first event of each is. When that time
// comes, the reader decodes the chunk to a run: its events, in order. The runs that overlap are
// merged (trace/merge.h), and one that has been delivered is given back.
//
//	waiting               [chunk]  [chunk]
//	lanes     [ run    ]
//	            [ run     ]
//	              ^ now                      ^ settled: no later chunk starts before it
//
// A stream is a chunk that comes again and again, such as the file of one CPU. A reader has either
// streams or other chunks. Equal times go by rank, which for a stream is its number.
#pragma once

#include "trace/merge.h"
#include "trace/trace.h"

typedef ARRAY(struct event) event_list;

// A stable sort that is quick if they are a few sorted stretches. It may swap the two lists.
void events_sort(event_list *events, event_list *spare);

struct run {
	const struct event *next, *end;
};

struct sorter_ops {
	// Adds a chunk or so, and moves `settled_ns` on: to MERGE_ENDED once there are no more.
	// NULL if they are all added before the first batch.
	struct error *(*split)(void *self);

	// The run starts empty, and may stay so. An event without a type is passed on like any
	// other.
	struct error *(*decode)(void *self, void *chunk, struct run *run);

	// The run's events have been copied, but what they point to is still in use; see
	// `sorter_retire`. Returns the time of what a stream has next, or else MERGE_ENDED.
	int64_t (*finish)(void *self, void *chunk);
};

struct waiting_chunk {
	int64_t first_ns;
	uint64_t rank;
	void *chunk;
	size_t held_bytes; // while it waits
};

struct lane {
	struct run run; // empty until it is decoded
	void *chunk; // NULL once it has ended
	uint64_t rank;
};

struct sorter {
	// The reader's to set, from its callbacks.
	int64_t settled_ns;
	bool ends_batch;
	struct str upcoming; // bytes that `split` will read next, which are fetched meanwhile
	void **origins; // if not NULL, it gets the chunk of each event of a batch

	// Of the last batch: an event has no type, or a chunk began before an event that was
	// delivered.
	bool is_irregular;

	// For `decode` of a stream. The model's core has read the batch's room last, and is slow to
	// give it up. A reader that waits for no memory of its own can fetch some of it meanwhile.
	struct run unfetched;

	const struct sorter_ops *ops;
	void *self;
	ARRAY(struct waiting_chunk) waiting; // a heap
	size_t waiting_bytes, splits_due;
	ARRAY(struct lane) lanes; // by rank, which is the order of the merge's slots
	size_t ended_lanes;
	struct merge merge;
	ARRAY(void *) retired;
	size_t retired_bytes;
};

// `streams` is their number, or 0.
void sorter_init(struct sorter *sorter, const struct sorter_ops *ops, void *self, size_t streams);

// `destroy`, if there is one, is given each chunk that has not ended. Accepts a zeroed sorter.
void sorter_deinit(struct sorter *sorter, void (*destroy)(void *chunk));

// How much each of so many streams should read at once.
size_t sorter_stream_bytes(size_t streams);

// For each stream in turn, before the first batch. The time may be MERGE_ENDED.
void sorter_add_stream(struct sorter *sorter, void *stream, int64_t first_ns);

// After the last. Returns the earliest of their times.
int64_t sorter_start_streams(struct sorter *sorter);

// Whether a further chunk may hold so much while it waits. If not, it should be read again later.
bool sorter_can_hold(const struct sorter *sorter, size_t bytes);
void sorter_add_chunk(struct sorter *sorter, struct waiting_chunk chunk);

// Writes up to `room` events. It may stop early, even with none, before it is done.
struct error *sorter_fill(struct sorter *sorter, struct event *events, size_t room, size_t *count)
	MUST_USE;
bool sorter_is_done(const struct sorter *sorter);

// Takes over memory that the present batch, or an earlier one, points into. It may be NULL. It is
// freed when the next is filled, unless `sorter_keep` has passed it on for a reader's `keep`.
void sorter_retire(struct sorter *sorter, void *memory, size_t bytes);
void sorter_keep(struct sorter *sorter, struct kept *kept);
