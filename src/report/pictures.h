// Writes what the pictures are drawn from: `Series` in web/src/data/page.ts.
#pragma once

#include "causes/common/resolved_log.h"
#include "facts/pictures/cpu_tracks.h"
#include "facts/pictures/heat.h"
#include "facts/pictures/lanes.h"
#include "table/result.h"

struct pictures {
	struct cpu_tracks cpus;
	struct lanes lanes;
	struct heat heat;
};

// Starts observing a later pass, so the pictures must not move.
void pictures_init(struct pictures *pictures, struct picture_scope *scope, struct facts *pass);
void pictures_deinit(struct pictures *pictures);

// After the pass: a JSON object. The names that its numbers stand for go into tables of `result`,
// where they can be redacted. The log is of the first pass.
void pictures_write(struct pictures *pictures, struct resolved_log *log, struct buffer *out,
		    struct result *result);
