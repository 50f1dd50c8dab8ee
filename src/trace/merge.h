// Chooses the earliest of many sorted streams, with a tournament tree: a step costs one branch-free
// comparison for each doubling of the streams, where a heap mispredicts at each.
//
// A stream is a slot number. Equal times go by `rank`, lowest first. A merge starts zeroed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Node 1 is the root, and the leaves start at `slots`. With one array of pairs, compilers move each
// through a vector register, which lengthens every step.
struct merge {
	uint64_t *times; // UINT64_MAX in an empty slot
	uint64_t *tags; // the rank, then the slot
	size_t slots;
};

enum { MERGE_SLOT_BITS = 24 };

void merge_deinit(struct merge *merge);

// Makes room for slot numbers below `slots`, at most 1 << MERGE_SLOT_BITS.
void merge_reserve(struct merge *merge, size_t slots);

static inline void merge_replay(struct merge *merge, size_t slot, uint64_t time, uint64_t tag)
{
	uint64_t *times = merge->times, *tags = merge->tags;

	for (size_t at = merge->slots + slot; at > 1; at /= 2) {
		uint64_t rival_time = times[at ^ 1], rival_tag = tags[at ^ 1];

		times[at] = time;
		tags[at] = tag;
#ifdef __SIZEOF_INT128__
		unsigned __int128 own = (unsigned __int128)time << 64 | tag;
		unsigned __int128 rival = (unsigned __int128)rival_time << 64 | rival_tag;

		own = rival < own ? rival : own;
		time = (uint64_t)(own >> 64);
		tag = (uint64_t)own;
#else
		tag = rival_time < time || (rival_time == time && rival_tag < tag) ? rival_tag
										   : tag;
		time = rival_time < time ? rival_time : time;
#endif
	}
	times[1] = time;
	tags[1] = tag;
}

// The stream in `slot` now has its next event at `time_ns`, which is not negative.
static inline void merge_set(struct merge *merge, size_t slot, int64_t time_ns, uint64_t rank)
{
	merge_replay(merge, slot, (uint64_t)time_ns, rank << MERGE_SLOT_BITS | slot);
}

// The stream in `slot` has ended.
static inline void merge_clear(struct merge *merge, size_t slot)
{
	merge_replay(merge, slot, UINT64_MAX, UINT64_MAX);
}

static inline bool merge_is_empty(const struct merge *merge)
{
	return !merge->times || merge->times[1] == UINT64_MAX;
}

// Whether there is an event earlier than `limit_ns`.
static inline bool merge_is_before(const struct merge *merge, int64_t limit_ns)
{
	return merge->times && merge->times[1] < (uint64_t)limit_ns;
}

// The earliest stream and its time, in a merge that is not empty.
static inline size_t merge_first(const struct merge *merge)
{
	return (size_t)(merge->tags[1] & ((1U << MERGE_SLOT_BITS) - 1));
}

static inline int64_t merge_first_time(const struct merge *merge)
{
	return (int64_t)merge->times[1];
}

// The earliest time of the other streams, or UINT64_MAX. Events come in bursts, so a reader can
// deliver all of the first stream's that are before this without a step for each.
static inline uint64_t merge_second_time(const struct merge *merge)
{
	uint64_t time = UINT64_MAX;

	for (size_t at = merge->slots + merge_first(merge); at > 1; at /= 2)
		time = merge->times[at ^ 1] < time ? merge->times[at ^ 1] : time;
	return time;
}
