// A stream's next events, decoded ahead. One stream's events follow patterns that the processor can
// predict and a merged sequence does not, so decoding some dozens in a row is much faster.
#pragma once

#include "readers/ctf/events.h"
#include "readers/ctf/stream.h"

struct ctf_queue {
	const struct event *next, *end;
	void *block; // holds the events, and their arguments and records
	size_t block_bytes;
	struct ctf_stream stream;
	bool has_begun, is_of_kernel; // for sessions.c
};

// Call it once all its events are delivered: what they point to is freed at the next batch. It may
// be empty again afterwards, because of damage or because the stream has ended.
struct error *ctf_queue_refill(struct ctf_queue *queue, struct ctf_types *types) MUST_USE;

void ctf_queue_deinit(struct ctf_queue *queue);
