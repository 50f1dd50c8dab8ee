// What each CPU ran, and what each task was doing between its slices. A small trace keeps every
// slice. A large one is cut into bins, and keeps its slices only around the stalls.
#pragma once

#include "report/axis.h"
#include "report/cast.h"
#include "report/stalls.h"

struct timeline;

bool timeline_is_exact(const struct census *census);

// Starts observing `model`, the second pass's. Borrows the cast.
struct timeline *timeline_create(struct cast *cast, const struct census *census,
				 const stall_list *stalls, struct model *model, int64_t from_ns,
				 int64_t to_ns);
void timeline_destroy(struct timeline *timeline);
DEFINE_SCOPED(timeline)

// Once, after the pass. A JSON object: `TimelineData` in web/src/data/page.ts.
void timeline_write(struct timeline *timeline, struct buffer *out);
