// Slices and instants, as Perfetto's TrackEvents. Perfetto wants the slices of a track to nest, and
// ours need not, so one that overlaps another goes to a further track of the same name. Its UI
// draws those as one.
#pragma once

#include "export/perfetto/timeline.h"
#include "model/pair_names.h"

// What a track holds: the pairs of one `enum pair_kind`, or one of these.
enum { TOPIC_STATE = PAIR_KIND_COUNT, TOPIC_EVENTS, TOPIC_PATH, TOPIC_COUNT };

struct slice {
	unsigned topic;
	const struct task *task; // whose track it is on; NULL for that of `cpu`
	int32_t cpu; // NO_ID for the machine's
	struct str name;
	int64_t start_ns, end_ns; // within the window

	// Its arguments.
	int64_t result; // or UNKNOWN
	bool unfinished;
	struct str fields; // a JSON object, or unknown
};

// It starts zeroed, but for the timeline.
struct tracks {
	struct timeline *timeline;
	struct map groups; // by topic and owner
	int64_t last_uuid;
	int64_t slices, instants, dropped;
};

void tracks_deinit(struct tracks *tracks);

// A slice of TOPIC_EVENTS is an instant.
void tracks_add(struct tracks *tracks, const struct slice *slice);
