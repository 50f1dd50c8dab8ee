// Which timer is expiring on each CPU, when it was due, and the periodic ones that wake nobody.
#pragma once

#include "facts/facts.h"

struct timer {
	uint64_t address;
	int64_t function; // its address, or UNKNOWN
	int64_t expires; // on its own clock, or UNKNOWN
	int64_t started_ns;
	int64_t fired_ns, interval_ns; // its latest expiry, and the time since the one before
	bool is_steady; // its last two intervals were alike
	bool is_relative; // as it was last started
	bool wakes; // it has woken a task
	bool is_named; // the trace or the kernel's symbols name its function
	bool refills_quota; // its function is sched_cfs_period_timer, by the trace or the symbols
};

struct expiry {
	struct timer *timer; // NULL for one of the timer wheel
	int64_t at_ns;
	int64_t due_ns; // on the trace's clock, or UNKNOWN
	bool is_open;
};

enum { RECENT_EXPIRIES = 64 };

struct timers {
	struct model *model;
	struct sleep_stacks *stacks; // for the kernel's symbols
	struct map by_address;
	struct arena arena;
	ARRAY(struct expiry) by_cpu;
	ARRAY(struct expiry) overdue; // by CPU: the latest that was due before it was started
	bool has_exits;

	// A ring of the latest expiries of timers that are slower than a tick, or refill a quota.
	struct expiry recent[RECENT_EXPIRIES];
	size_t recent_count;
};

struct timers *timers_of(struct facts *facts);

// For a wake that this CPU has just made: the expiry that it is part of, or NULL.
const struct expiry *timers_waking(struct timers *self, int32_t cpu);

// When a timer was due that this CPU started since then for a time in the past, or UNKNOWN.
int64_t timers_overdue_ns(const struct timers *self, int32_t cpu, int64_t since_ns);

// The expiries of slow timers that wake nobody, latest first from 0. NULL after the last.
static inline const struct expiry *timers_recent(const struct timers *self, size_t age)
{
	return age < MIN(self->recent_count, RECENT_EXPIRIES)
		       ? &self->recent[(self->recent_count - 1 - age) % RECENT_EXPIRIES]
		       : NULL;
}
