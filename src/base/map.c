#include "base/map.h"

#include <assert.h>

#include "base/memory.h"

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){0};
}

void map_clear(struct map *map)
{
	if (map->count)
		array_zero(map->entries, 0, map->capacity, sizeof(*map->entries));
	map->count = 0;
}

static void map_grow(struct map *map)
{
	struct map larger = {.count = map->count, .capacity = MAX(map->capacity * 2, 8)};

	larger.shift = 64 - (unsigned)__builtin_ctzll(larger.capacity);
	larger.entries = xcalloc(larger.capacity, sizeof(*larger.entries));
	MAP_EACH(entry, map)
		*map_probe(&larger, entry->key) = *entry;
	free(map->entries);
	*map = larger;
}

void map_reserve(struct map *map, size_t count)
{
	while (map->capacity < 2 * count)
		map_grow(map);
}

void map_put(struct map *map, uint64_t key, void *value)
{
	assert(value);
	if (!map->entries || map->count * 2 >= map->capacity)
		map_grow(map);

	struct map_entry *entry = map_probe(map, key);

	map->count += !entry->value;
	*entry = (struct map_entry){key, value};
}

void *map_remove(struct map *map, uint64_t key)
{
	void *value = map_get(map, key);

	if (!value)
		return NULL;

	// Entries that probed past the hole move back into it, so no tombstone is needed.
	size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->entries);

	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		if (((at - map_home(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole] = (struct map_entry){0};
	map->count--;
	return value;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
	for (size_t at = after ? (size_t)(after - map->entries) + 1 : 0;
	     map->entries && at < map->capacity; at++)
		if (map->entries[at].value)
			return &map->entries[at];
	return NULL;
}
