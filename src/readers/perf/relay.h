// Runs the ordering ahead of the decoder, on a thread of its own once the recording has proved long
// enough for the feeder's. The records are the same either way.
//
// That thread must not touch the trace or the attributes. So it ends at the first block that is
// damaged or is a description, and the rest is ordered on the caller's thread.
#pragma once

#include "readers/perf/order.h"

enum { RELAY_CHUNKS = 8, CHUNK_RECORDS = 8 * BATCH_EVENTS };

struct chunk {
	struct ordered_record records[CHUNK_RECORDS];
	size_t count, taken;
	struct order_progress progress;
	block_list finished; // by these records, and kept until the chunk is filled again
};

struct relay {
	struct order order; // the thread's alone, while there is one
	struct order_progress progress; // as of the records last given out
	struct chunk chunks[RELAY_CHUNKS]; // a ring; without a thread, only the first is used
	struct chunk *current; // whose records are being given out

	pthread_t thread;
	bool threaded, was_threaded;
	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_room, has_chunks;
	size_t head, count; // `current` is the head, and counts
	struct error *failure;
	bool thread_done, stopping;
};

// The relay must be zeroed. Then add the sections to `order.feeder.scanner`.
void relay_init(struct relay *relay, struct header *header);
void relay_deinit(struct relay *relay);

// Up to BATCH_EVENTS records, valid until the next call, and none at the end.
struct error *relay_next(struct relay *relay, const struct ordered_record **records, size_t *count)
	MUST_USE;
