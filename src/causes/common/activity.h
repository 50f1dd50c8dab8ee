// What a task mostly did between two moments, from the interval log: the holder of a lock, say.
#pragma once

#include "causes/common/resolver.h"

struct activity {
	uint8_t cause;
	int64_t ns; // of that cause

	// Of its longest part. Each may be NULL.
	const struct task *culprit;
	const char *call, *site;
	int64_t culprit_ns; // in all the parts of that cause
	int32_t culprit_prio;
	int64_t prio; // the task's own
};

// Its cause is CAUSE_UNKNOWN if none has a quarter of the time.
// Time after the task's last logged interval counts as running, if that is its state.
struct activity activity_between(struct interval_log *log, const struct task *task, int64_t from_ns,
				 int64_t to_ns);

// Whether a lock's holder spent most of a wait for it behind a task that its waiter outranks.
bool activity_is_inversion(const struct activity *holder, int64_t waiter_prio, int64_t wait_ns);

// Says "spent 98 ms of that in fsync, waiting for a disk".
void activity_say(struct prose *prose, const struct activity *activity, int64_t whole_ns);
