// The fast path through the samples that continue a run on one CPU, have the usual layout, and
// whose id has been seen. They are nearly all. It makes the same checks as the slow path, in half
// the instructions.
#pragma once

#include "readers/perf/attrs.h"

// What an id stands for.
struct known_id {
	uint64_t id;
	const struct event_type *type;
	uint32_t needed_size;
	uint8_t kind;
} __attribute__((aligned(16)));

enum { FAST_PATH_BITS = 10 };

// Starts zeroed, and must be zeroed again when the attributes change.
struct fast_path {
	struct known_id by_hash[1 << FAST_PATH_BITS];
	size_t id_at;
};

// Learns from a sample in this machine's byte order, which has just been decoded in full.
void fast_path_add(struct fast_path *fast_path, const struct attr_set *attrs,
		   const struct attr *attr, const struct event *ev);

// Appends events at `*next`, where one precedes, up to `full`. Returns the record that it stopped
// at.
const uint8_t *fast_path_follow(const struct fast_path *fast_path, const uint8_t *record,
				const uint8_t *end, struct event **next, const struct event *full);

static inline void prefetch_ahead(const uint8_t *record, const struct event *ev)
{
	enum { BYTES = 4096, EVENTS = 16 };

	__builtin_prefetch(record + BYTES, 0, 2);
	__builtin_prefetch(record + BYTES + 64, 0, 2);
	__builtin_prefetch(ev + EVENTS, 1);
}
