// Whose time the trace does not tell, how much of it, and when. A CPU has a hole where its events
// are missing; a task has one for each interval in the state TASK_UNKNOWN. The time before a task
// or a CPU is first seen is no hole, unless the trace has lost its start.
//
// Memory is fixed for each, so close holes are remembered as one. Totals over the whole trace are
// exact; those over a part of it may be too high, and are never too low.
#pragma once

#include "base/health.h"
#include "model/model.h"

// These count the holes that have ended, which is all of them after `model_finish`. For all time,
// give INT64_MIN and INT64_MAX.
struct unknown_time holes_of_task(const struct model *model, const struct task *task,
				  int64_t from_ns, int64_t to_ns);

// NO_ID sums over all CPUs.
struct unknown_time holes_of_cpu(const struct model *model, int32_t cpu, int64_t from_ns,
				 int64_t to_ns);

void unknown_time_add(struct unknown_time *sum, struct unknown_time more);

// For the model.
void holes_add_to_task(struct model *model, const struct task *task, int64_t from_ns, int64_t to_ns,
		       bool is_uncertain_wait) RARE;
void holes_add_to_cpu(struct model *model, int32_t cpu, int64_t from_ns, int64_t to_ns);
void holes_destroy(struct holes *holes);
