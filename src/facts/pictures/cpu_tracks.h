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
	int64_t cpus; // that are shown, and at least 1
	ARRAY(struct cpu_track *) by_cpu; // NULL for a CPU that is not shown
	struct arena arena;
};

void cpu_tracks_init(struct cpu_tracks *tracks, const struct picture_scope *scope);
void cpu_tracks_deinit(struct cpu_tracks *tracks);

// The durations come twice, and each CPU's runs in time order. In between, the scope's details get
// their margins.
void cpu_tracks_add_to_bins(struct cpu_tracks *tracks, const struct duration *first,
			    const struct duration *end);
void cpu_tracks_plan_details(struct cpu_tracks *tracks, struct picture_scope *scope);
void cpu_tracks_add_slices(struct cpu_tracks *tracks, const struct duration *first,
			   const struct duration *end);

// After the last.
void cpu_tracks_finish(struct cpu_tracks *tracks);
