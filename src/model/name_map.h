// The names that a user gives to tids in a CSV file; docs/naming.md has its forms.
#pragma once

#include "base/arena.h"
#include "base/input.h"
#include "base/map.h"

// Both are terminated.
struct mapped_name {
	struct str name; // "web.10.vcpu0"
	struct str vm; // "web", or unknown for a thread that is not a VM's
};

// Starts zeroed.
struct name_map {
	struct map by_tid;
	struct arena arena;

	// Rows without a tid, other than titles, the header and comments.
	int64_t skipped_rows;
	uint64_t first_skipped_line;
};

void name_map_deinit(struct name_map *map);

// Adds the rows of a file; the last for a tid wins. Errors name the file and the line.
struct error *name_map_read(struct name_map *map, struct input *input) MUST_USE;

// Adds the names of VM threads that `record` stored in a trace. `machine` may be NULL.
struct machine;
void name_map_add_stored(struct name_map *map, const struct machine *machine);

// NULL if the map does not name this tid.
static inline const struct mapped_name *name_map_find(const struct name_map *map, int64_t tid)
{
	return map_get(&map->by_tid, (uint64_t)tid);
}
