// What the finding about real-time throttling needs of its cause.
#pragma once

#include "causes/cause.h"

// The detail of a task that has no runtime left in its own period.
#define RT_DEADLINE_RUNTIME "SCHED_DEADLINE"

// The detail of the cause `timer` for such a task, if it is seen to have given that runtime up.
#define DEADLINE_YIELD "sched_yield"

// How long a CPU usually ran real-time tasks between two stops, and the time from stop to stop.
// Each is UNKNOWN unless it was stopped twice.
struct rt_budget {
	int64_t runtime_ns, period_ns;
};

struct rt_budget rt_budget_of(struct facts *facts);
