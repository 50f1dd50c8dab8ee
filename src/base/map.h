// A hash map from 64-bit keys to non-NULL pointers, which it does not own. It starts zeroed.
// For keys of any length, intern them (base/intern.h) and index an array.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

struct map_entry {
	uint64_t key;
	void *value; // NULL in a free entry
};

struct map {
	struct map_entry *entries;
	size_t count, capacity;
	unsigned shift;
};

void map_deinit(struct map *map);

// Keeps its storage.
void map_clear(struct map *map);

static inline uint64_t map_key_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)((key * 0x9e3779b97f4a7c15) >> map->shift);
}

// The entry that holds `key`, or the free one where it belongs. The map must have storage.
static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->entries[at].key != key && map->entries[at].value)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->entries ? map_probe(map, key)->value : NULL;
}

// Up to about so many, the entries and what they point to stay in the processor's cache.
enum { MAP_ENTRIES_IN_CACHE = 512 };

// The map must have storage.
static ALWAYS_INLINE void map_prefetch(const struct map *map, uint64_t key)
{
	__builtin_prefetch(&map->entries[map_home(map, key)]);
}

// Makes room for so many entries.
void map_reserve(struct map *map, size_t count);

// Adds or replaces.
void map_put(struct map *map, uint64_t key, void *value);

// Returns the value that was there, or NULL.
void *map_remove(struct map *map, uint64_t key);

// Visits the entries in no useful order; the map must not change meanwhile.
#define MAP_EACH(entry, map)                                                                       \
	for (struct map_entry * (entry) = map_next((map), NULL); (entry);                          \
	     (entry) = map_next((map), (entry)))

struct map_entry *map_next(const struct map *map, const struct map_entry *after);
