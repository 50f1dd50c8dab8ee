// Tells a task's period from a few of its activations, and whether it sleeps for a relative time.
#pragma once

#include "causes/common/periodic.h"

enum { KEPT_ACTIVATIONS = 16 };

// Whether a gap is within a tenth of a period of a multiple of it.
static inline bool is_on_grid(int64_t period_ns, int64_t gap_ns)
{
	int64_t rest_ns = gap_ns % period_ns;

	return gap_ns > period_ns / 2 && MIN(rest_ns, period_ns - rest_ns) <= period_ns / 10;
}

// The task has kept from 2 to KEPT_ACTIVATIONS. It is left as it was if they show no period.
bool period_find(const struct periodic *self, struct periodic_task *own);
