// The page's sparse pictures: durations against time, each task's waits by length, and the CPUs
// that it ran on over time. Tasks get theirs in order of importance, as far as the room allows.
#pragma once

#include "report/axis.h"
#include "report/cast.h"

enum { HEAT_COLUMNS = 200, HEAT_ROWS = 80 };

struct heat {
	struct cast *cast;
	const struct filter *filter;
	struct time_axis axis;
	struct duration_source source;
	int64_t edges_ns[HEAT_ROWS]; // the least duration of each row
	uint8_t row_of_bits[65]; // the lowest row of a duration with so many bits
	int64_t all[DURATION_KINDS][HEAT_COLUMNS * HEAT_ROWS]; // of every chosen task
	ARRAY(int32_t) ranking; // cast numbers, the most important first
	ARRAY(struct heat_member) members; // by cast number
	struct map cells; // counters, by member, layer, column and row
	ARRAY(int64_t) placed_until_ns; // by CPU
	bool wants_places;
	struct arena arena;
};

// Starts observing `model`, the second pass's. `places` is for a timeline without every slice.
struct heat *heat_create(struct cast *cast, const struct context *context, struct model *model,
			 int64_t from_ns, int64_t to_ns, bool places);
void heat_destroy(struct heat *heat);
DEFINE_SCOPED(heat)

// A JSON object: `HeatData` in web/src/data/page.ts.
void heat_write(const struct heat *heat, struct buffer *out);
