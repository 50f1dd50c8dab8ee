#include "trace/merge.h"

void merge_deinit(struct merge *merge)
{
	free(merge->keys);
	free(merge->times);
	*merge = (struct merge){0};
}

void merge_reset(struct merge *merge, size_t streams)
{
	unsigned bits = 1;

	while ((size_t)1 << bits < streams)
		bits++;
	if (bits != merge->slot_bits) {
		merge->slot_bits = bits;
		merge->slots = (size_t)1 << bits;
		merge->far = UINT64_MAX >> bits;
		merge->keys = xrealloc(merge->keys, 2 * merge->slots, sizeof(*merge->keys));
		merge->times = xrealloc(merge->times, merge->slots, sizeof(*merge->times));
	}
	for (size_t slot = 0; slot < merge->slots; slot++)
		merge->times[slot] = MERGE_ENDED;
}

// Only the first stream can step back to the base or before it, and it is then first again.
static uint64_t distance_of(const struct merge *merge, int64_t time_ns)
{
	uint64_t distance = (uint64_t)time_ns - (uint64_t)merge->base_ns;

	return time_ns < merge->base_ns ? 0 : MIN(distance, merge->far);
}

void merge_start(struct merge *merge)
{
	struct merge own = *merge; // a copy, which the stores below cannot alias
	int64_t first_ns = MERGE_ENDED;

	for (size_t slot = 0; slot < own.slots; slot++)
		first_ns = MIN(first_ns, own.times[slot]);
	merge->base_ns = own.base_ns = first_ns - 1;
	for (size_t slot = 0; slot < own.slots; slot++)
		own.keys[own.slots + slot] =
			distance_of(&own, own.times[slot]) << own.slot_bits | slot;
	for (size_t at = own.slots - 1; at; at--)
		own.keys[at] = MIN(own.keys[2 * at], own.keys[2 * at + 1]);
}

void merge_advance_far(struct merge *merge, size_t slot)
{
	merge_replay(merge, slot, distance_of(merge, merge->times[slot]));
	if (merge->keys[1] >> merge->slot_bits == merge->far)
		merge_start(merge);
}
