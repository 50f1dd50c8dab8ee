// Perfetto's scheduling tracks. It builds them from sched_switch and sched_waking, so those are
// made anew from the model's intervals: every format then gives the same events, each switch agrees
// with the one before it, and Perfetto's times are those of coresift's tables.
#pragma once

#include "export/perfetto/tracks.h"

// It starts zeroed, but for the tracks.
struct sched {
	struct tracks *tracks; // for the states that no switch can tell
	ARRAY(struct sched_cpu) cpus;
	ARRAY(struct last_run) last_runs; // by task index
	int64_t runs;
};

void sched_deinit(struct sched *sched);

void sched_add(struct sched *sched, const struct interval *interval);

// Ends each CPU's last run.
void sched_finish(struct sched *sched);
