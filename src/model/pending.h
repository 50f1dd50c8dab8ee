// Records of things in flight, by a key that the trace chooses. A trace may start things without
// ever ending them, so their memory is bounded: past the limit, the oldest is given up.
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct pending {
	size_t record_size;
	void (*give_up)(void *context, void *record);
	void *context;

	struct map by_key;
	struct pending_node *oldest, *newest, *spare;
	struct arena arena;
};

void pending_init(struct pending *pending, size_t record_size,
		  void (*give_up)(void *context, void *record), void *context);
void pending_deinit(struct pending *pending);

// NULL if there is none.
void *pending_find(const struct pending *pending, uint64_t key);

// The newest record that `matches`, among the newest `most`; or NULL.
void *pending_search(const struct pending *pending, size_t most,
		     bool (*matches)(const void *record, const void *wanted), const void *wanted);

// A zeroed record for a key that has none. It does not move.
void *pending_add(struct pending *pending, uint64_t key);

// The key must have a record.
void pending_remove(struct pending *pending, uint64_t key);

// Gives up every record, the oldest first.
void pending_give_up_all(struct pending *pending);

// Adds one more value to a key, which starts as 0. Distinct keys collide once in 2^64.
static inline uint64_t pending_key_mix(uint64_t key, uint64_t value)
{
	key = (key ^ key >> 31) * 0xbf58476d1ce4e5b9 + value + 1;
	return (key ^ key >> 29) * 0x94d049bb133111eb;
}
