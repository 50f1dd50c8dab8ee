// Sparse maps of durations against time, for all tasks together and for each task; each task's
// waits by length; and the CPUs that it ran on over time.
//
// Memory is bounded. When the maps of single tasks have too many cells, the least important task
// loses its maps, until they fit. The tasks that are involved in the stalls come first, and then
// those that ran and waited longest.
#pragma once

#include "facts/pictures/axis.h"
#include "facts/pictures/duration_log.h"
#include "facts/pictures/scope.h"

enum { HEAT_COLUMNS = 200, HEAT_ROWS = 80, ROWS_PER_DECADE = 8 };

// A layer is an `enum duration_kind`, the places, or LAYER_REASONS plus the id of an exit's reason.
enum { LAYER_PLACES = MEASURED_DURATIONS, LAYER_REASONS, MOST_LAYERS = 256 };

struct heat_cell {
	uint8_t layer, column;
	uint16_t row; // of a place, it is the CPU
	int32_t longest_task; // a number, or less than 0
	int64_t value; // a count, or for a place nanoseconds
	int64_t longest_ns, longest_start_ns, longest_end_ns;
};

struct heat_map {
	ARRAY(struct heat_cell) cells; // once sorted: by layer, column and row, and each only once
};

struct heat {
	const struct picture_scope *scope;
	struct time_axis axis;
	// The least duration of each row, and then one that none reaches.
	uint64_t edges_ns[HEAT_ROWS + 1];
	struct intern reasons;
	struct heat_map all;
	ARRAY(struct heat_map) by_task; // by number
	ARRAY(bool) is_kept; // by number: whether its map is
	ARRAY(int64_t *) waits; // by number and row; NULL for a task that has none
	ARRAY(int32_t) ranking; // numbers, the most important first
	ARRAY(int64_t) placed_until_ns; // by CPU

	bool has_places;
	uint8_t lowest_rows[61 * 8]; // by a duration's length in bits, and its first of those
	size_t kept, cell_count; // how many of the ranking have maps, and how many cells those have
	struct arena arena;

	// These hold the place of a cell in its map, plus 1. A task's cell is looked for only among
	// those that were used since the latest column began, which fit the processor's cache.
	uint32_t *of_all[MOST_LAYERS]; // by column and row; each is made at first need
	struct map of_tasks;
	size_t latest_column;
};

// `has_places` is for a timeline without every slice.
void heat_init(struct heat *heat, const struct picture_scope *scope, bool has_places);
void heat_deinit(struct heat *heat);

// The durations come twice, in the order in which they end. The second time is for the maps of
// single tasks, which must have been ranked by then: that needs the scope's details.
void heat_add_to_all(struct heat *heat, const struct duration *duration,
		     const struct duration *end);
void heat_rank_tasks(struct heat *heat);
void heat_add_to_tasks(struct heat *heat, const struct duration *duration,
		       const struct duration *end);

// After the last.
void heat_map_sort(struct heat_map *map);
