// The evidence that a group of tasks is under a CPU quota, and the verdict on it.
//
// A *stop* is a stretch of a wait in which no task of the group had that CPU. A group is throttled
// if any of these holds:
//  - Its CPU was given to the idle task while one of its tasks was on the queue.
//  - Most of its long stops end right after one timer that wakes nobody.
//  - Most of its long stops are unfair, and end on one grid.
#pragma once

#include "causes/common/grid.h"
#include "causes/common/prose.h"

enum stop_kind {
	STOP_IDLED, // the CPU turned to idle
	STOP_IN_IDLE, // the CPU was idle before, as it is when it is merely slow to wake
	STOP_UNFAIR, // far longer than the turns that the scheduler usually gave the others
	STOP_LONG,
};

struct stop {
	enum stop_kind kind;
	int64_t start_ns, end_ns; // the end of the last idle time, if it has any
	int64_t return_ns; // when a task of the group had that CPU again
	bool is_cut; // by a hole in the trace, so its end is no return
	uint64_t timer; // that fired just before the end, or 0
	int64_t timer_ns, timer_interval_ns;
	bool is_period_timer; // by its function's name
	int64_t group_run_ns; // so far
};

struct quota_group {
	ARRAY(struct stop) stops; // the first few, one for each return
	ARRAY(struct stop) others; // likewise, of those that are merely long
	int64_t long_stops;
	int64_t run_ns; // since its first stop
	int64_t unclaimed_ns; // that a verdict might claim

	// The verdict. Durations may be UNKNOWN.
	bool is_throttled, has_idled, has_timer, is_timer_named;
	struct grid grid;
	int64_t quota_ns;
};

void quota_deinit(struct quota_group *group);

void quota_add_stop(struct quota_group *group, struct stop stop);

// After the last stop: whether its stops could pass for a quota's by chance.
bool quota_is_suspect(const struct quota_group *group);

// `suspects` is how many such groups the trace has. The more they are, the more stops must agree.
void quota_judge(struct quota_group *group, size_t suspects);

// How long after a refill a task may have to wait for its CPU: a slice and a tick or two, but well
// under half a period.
static inline int64_t quota_slack_ns(int64_t period_ns)
{
	return MIN(period_ns / 5 * 2, 12 * NS_PER_MS);
}

// Says why it is taken to be throttled: "it was runnable while its CPU idled, and 9 waits ended on
// a 100 ms boundary".
void quota_say_evidence(struct prose *prose, const struct quota_group *group);

// To two digits, since the returns are a little late.
int64_t quota_round_ns(int64_t ns);
