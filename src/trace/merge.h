// Chooses the earliest of many sorted streams, with a tournament tree: a step costs one branch-free
// comparison for each doubling of the streams, where a heap mispredicts at each.
//
// It assumes that each stream is in time order. One that steps back is merely first again.
//
// Each leaf is a stream's next time, and each node is the lesser of its two children, so the root
// is the earliest. When that stream moves on, only the nodes on its way to the root can change:
//
//	      3                          4
//	   3     4      stream 1      7     4
//	  7 3   4 9     moves to 8   7 8   4 9
//
// A stream is a slot number, and equal times go by it, lowest first. A merge starts zeroed. Call
// `merge_reset`, `merge_enter` for each stream, and `merge_start`; then only the first stream
// moves.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

// The time of a stream that has no more events.
#define MERGE_ENDED INT64_MAX

// A key is one word: a time's distance from `base_ns`, then the slot. Times that are too far off
// share the distance `far`, and the base moves on when only those are left.
struct merge {
	uint64_t *keys; // node 1 is the root, and the leaves start at `slots`
	int64_t *times; // by slot
	size_t slots; // a power of two
	unsigned slot_bits;
	int64_t base_ns;
	uint64_t far;
};

void merge_deinit(struct merge *merge);

// Makes it a merge of so many streams, which have all ended.
void merge_reset(struct merge *merge, size_t streams);

// Times are not negative.
static inline void merge_enter(struct merge *merge, size_t slot, int64_t time_ns)
{
	merge->times[slot] = time_ns;
}

void merge_start(struct merge *merge);

static inline size_t merge_first(const struct merge *merge)
{
	return (size_t)merge->keys[1] & (merge->slots - 1);
}

static inline int64_t merge_first_time(const struct merge *merge)
{
	return merge->times[merge_first(merge)];
}

static inline bool merge_is_empty(const struct merge *merge)
{
	return merge_first_time(merge) == MERGE_ENDED;
}

// No other stream has an event before this. Events come in bursts, so a reader can deliver all of
// the first stream's that are earlier without a step for each.
static inline int64_t merge_second_time(const struct merge *merge)
{
	uint64_t key = UINT64_MAX;

	for (size_t at = merge->slots + merge_first(merge); at > 1; at /= 2)
		key = MIN(key, merge->keys[at ^ 1]);
	return (int64_t)((uint64_t)merge->base_ns + (key >> merge->slot_bits));
}

static inline size_t merge_replay(struct merge *merge, size_t slot, uint64_t distance)
{
	uint64_t *keys = merge->keys, key = distance << merge->slot_bits | slot;
	size_t slots = merge->slots, at = slots + slot;

	// Two levels at a time, since the second's rival need not wait for the first comparison.
	for (; at > 3; at /= 4) {
		uint64_t rival = keys[at ^ 1], next_rival = keys[at / 2 ^ 1];

		keys[at] = key;
		keys[at / 2] = MIN(key, rival);
		rival = MIN(rival, next_rival);
		key = MIN(key, rival);
	}
	if (at > 1) {
		keys[at] = key;
		key = MIN(key, keys[at ^ 1]);
	}
	keys[1] = key;
	return (size_t)key & (slots - 1);
}

void merge_advance_far(struct merge *merge, size_t slot);

// The first stream, which is in `slot`, has its next event at `time_ns`, or MERGE_ENDED. Returns
// the new first.
static inline size_t merge_advance(struct merge *merge, size_t slot, int64_t time_ns)
{
	uint64_t distance = (uint64_t)time_ns - (uint64_t)merge->base_ns;

	merge->times[slot] = time_ns;
	if (LIKELY(distance < merge->far))
		return merge_replay(merge, slot, distance);
	merge_advance_far(merge, slot);
	return merge_first(merge);
}

// Whether `merge_advance` may be given a slot that has ended, to start it again at this time.
static inline bool merge_can_resume(const struct merge *merge, int64_t time_ns)
{
	return time_ns > merge->base_ns;
}
