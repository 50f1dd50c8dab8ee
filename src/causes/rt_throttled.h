// What the finding about real-time throttling needs of its cause.
#pragma once

#include "causes/cause.h"

// The detail of a task that has used up, or given up, the runtime of its own period.
#define RT_DEADLINE_RUNTIME "SCHED_DEADLINE"

// How long a CPU usually ran real-time tasks between two stops, and the time from stop to stop.
// Each is UNKNOWN unless it was stopped twice.
struct rt_budget {
	int64_t runtime_ns, period_ns;
};

struct rt_budget rt_budget_of(struct facts *facts);
