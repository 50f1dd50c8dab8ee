// What the first pass learns, so that the second can draw in fixed memory: how much there is to
// draw, which tasks matter most, and where they stalled.
#pragma once

#include "analyses/analysis.h"
#include "report/durations.h"

// A task's longest waits, longest first, and then its longest blocked time.
enum { WAITS_KEPT_PER_TASK = 3, STALLS_KEPT_PER_TASK = WAITS_KEPT_PER_TASK + 1 };

// Of one task, or of the tasks that share a row.
struct task_census {
	int64_t run_ns, wait_ns, slices;
	uint64_t cpus; // a bit for each that it ran on, modulo 64
	struct {
		int64_t count, min_ns, max_ns;
	} durations[DURATION_KINDS];
	struct interval *longest; // STALLS_KEPT_PER_TASK, some perhaps empty; or NULL. Not merged
	bool present;
};

struct census {
	struct context *context;
	struct duration_source source;
	ARRAY(struct task_census) by_task;
	int64_t intervals; // in the window and on the chosen CPUs, of every task
	struct arena arena;
};

// Starts observing the context's model.
void census_init(struct census *census, struct context *context);
void census_deinit(struct census *census);

void task_census_merge(struct task_census *into, const struct task_census *from);
