// What the holders of locks did while others waited for them. Intervals are logged only while some
// task sleeps in a call that may be a wait for a lock.
#pragma once

#include "causes/common/activity.h"

// One task's longest wait behind one holder.
struct lock_wait {
	const struct task *holder; // NULL if there has been none
	const char *lock;
	const char *site, *release_site; // the waiter's and the holder's; each may be NULL
	int64_t start_ns, ns; // of the part behind that holder
	int64_t sleep_start_ns, sleep_ns;
	int64_t prio;
	struct activity activity; // the holder's
};

struct task_lock_waits {
	struct lock_wait longest;

	// While the holder, of lower priority, waited behind a task of a priority between theirs.
	struct lock_wait longest_inverted;
	int64_t inverted_ns, inversions;
};

struct lock_waits;

struct lock_waits *lock_waits_of(struct facts *facts);

// NULL if the task had no long wait for a lock.
const struct task_lock_waits *lock_waits_find(struct lock_waits *self, const struct task *task);
