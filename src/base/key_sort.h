// Sorts by an integer key, several times as fast as qsort. The sort is stable, so to sort by
// several keys, sort by the least important first.
#pragma once

#include <stdint.h>

#include "base/memory.h"

// Stands for the item at `index` of the caller's array.
struct sort_key {
	uint64_t key;
	size_t index;
};

// Keys in the order of signed numbers.
static inline uint64_t key_rising(int64_t number)
{
	return (uint64_t)number ^ UINT64_C(1) << 63;
}

static inline uint64_t key_falling(int64_t number)
{
	return ~key_rising(number);
}

void sort_keys(struct sort_key *keys, size_t count);

// Moves the items, of `size` bytes each, into the order of the keys, which are spent by that.
void arrange_items(void *items, size_t size, struct sort_key *keys, size_t count);

// Both steps, for an array of items. `key` is an expression in `item`, a pointer.
#define SORT_BY_KEY(item, items, count, key)                                                       \
	do {                                                                                       \
		const size_t count_ = (count);                                                     \
		SCOPED_FREE struct sort_key *keys_ = xrealloc(NULL, count_, sizeof(*keys_));       \
                                                                                                   \
		for (size_t at_ = 0; at_ < count_; at_++) {                                        \
			__auto_type item = (items) + at_;                                          \
                                                                                                   \
			keys_[at_] = (struct sort_key){(key), at_};                                \
		}                                                                                  \
		sort_keys(keys_, count_);                                                          \
		arrange_items((items), sizeof(*(items)), keys_, count_);                           \
	} while (0)
