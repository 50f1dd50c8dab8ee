// With thousands of live tasks, what is kept of each no longer fits the processor's caches, and a
// switch would wait for memory some twenty times in a row. So the tasks of the coming events are
// fetched ahead, in stages, each of which needs what the one before has fetched:
//
//	events ahead   30         24             18         12                   6
//	fetches        its args   names, by_tid  the task   observers' entries   what those point to
#pragma once

#include "model/model.h"

// Whether a batch starts with several tasks, most of which have not been heard of since before the
// last batch.
bool model_meets_cold_tasks(struct model *model, const struct batch *batch);

// Whether a sample of the intervals is mostly of different tasks.
bool batch_has_cold_tasks(const struct interval_batch *batch);

// Starts zeroed, for each batch.
struct lookahead {
	const struct task *tasks[32], *leaving[32]; // by an event's place in its batch; or NULL
	int32_t last_tid;
};

// Call it before each event of a batch.
void model_prefetch(struct model *model, struct lookahead *ahead, const struct batch *batch,
		    size_t place);
