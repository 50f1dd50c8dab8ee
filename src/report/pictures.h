// Writes what the pictures are drawn from: `Series` in web/src/data/page.ts.
#pragma once

#include "causes/common/resolved_log.h"
#include "facts/pictures/cpu_tracks.h"
#include "facts/pictures/heat.h"
#include "facts/pictures/lanes.h"
#include "table/result.h"

// Starts zeroed, but for the first three.
struct pictures {
	struct picture_scope *scope;
	struct duration_log *durations;
	struct resolved_log *intervals;

	struct cpu_tracks cpus;
	struct lanes lanes;
	struct heat heat;
};

void pictures_deinit(struct pictures *pictures);

// Draws what does not depend on the scope's details, and so can be drawn while those are sought.
struct error *pictures_draw_overview(struct pictures *pictures) MUST_USE;

// Then draws the rest, and appends a JSON object. Beyond the pictures, it changes only the scope
// and the logs, so it can run beside the analyses that use neither.
struct error *pictures_write(struct pictures *pictures, struct buffer *out) MUST_USE;

// Afterwards. The pictures hold only numbers, and whatever they name is a row of these tables,
// where it can be redacted.
void pictures_add_tables(const struct pictures *pictures, struct result *result);
