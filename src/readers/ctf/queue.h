// A stream's next events, decoded ahead. One stream's events follow patterns that the processor can
// predict and a merged sequence does not, so decoding some dozens in a row is much faster.
#pragma once

#include "readers/ctf/events.h"
#include "readers/ctf/stream.h"

struct ctf_queue {
	struct event *events; // the sorter copies them, so they can stay in this core's cache
	union arg_value *block; // their arguments and records, and those of the events before them
	size_t slot_count, used_slots;
	struct ctf_stream stream;
	bool has_begun, is_of_kernel; // for sessions.c
};

// As `decode` and `finish` of trace/sorter.h.
struct error *ctf_queue_decode(struct ctf_queue *queue, struct ctf_types *types,
			       struct sorter *sorter, struct run *run) MUST_USE;
int64_t ctf_queue_finish(struct ctf_queue *queue, struct sorter *sorter);

void ctf_queue_deinit(struct ctf_queue *queue);
