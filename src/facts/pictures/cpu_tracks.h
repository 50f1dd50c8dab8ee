// What each CPU ran. A small trace keeps every slice. A large one is cut into bins, each with its
// load and its busiest task, and keeps its slices only around the stalls.
#pragma once

#include "facts/pictures/axis.h"
#include "facts/pictures/duration_log.h"
#include "facts/pictures/scope.h"
#include "facts/pictures/track.h"

// What a slice or a bin holds: one of these, or HOLDS_TASK plus a task's number.
enum { HOLDS_UNKNOWN, HOLDS_OTHER, HOLDS_TASK };

struct cpu_track {
	struct track slices;
	struct buffer bins; // triples: hundredths busy, hundredths unknown, and what it mostly held
	struct buffer exact; // pairs: the start and the length of a range whose slices are all kept

	struct cpu_progress *progress;
};

struct cpu_tracks {
	const struct picture_scope *scope;
	struct time_axis axis; // of the bins
	bool is_exact;
	ARRAY(struct cpu_track *) by_cpu; // NULL for a CPU that is not shown
	struct arena arena;
};

// Sets the margins of the scope's details.
void cpu_tracks_init(struct cpu_tracks *tracks, struct picture_scope *scope);
void cpu_tracks_deinit(struct cpu_tracks *tracks);

// A run, or DURATION_UNWATCHED. Each CPU's come in time order.
void cpu_tracks_add(struct cpu_tracks *tracks, const struct duration *duration);

// After the last.
void cpu_tracks_finish(struct cpu_tracks *tracks);
