// Divides one interval among overlapping claims, so that its segments tile it exactly.
//
// Causes claim one after another, in order of precedence. One cause's claims come in time order,
// and are cut to the interval and to each other. A claim gets only what no earlier cause has taken:
//
//	interval  |------------------------|
//	irq          [--]        [-]
//	task      [aaaaaaaaa][bbbbbbb]
//	wakeup    [------------------------]
//	segments  |aa|irq|aaa|bbb|irq|b|wakeup|
//
// The last cause of each state claims everything.
#pragma once

#include "facts/interval_log.h"

typedef ARRAY(struct segment) segment_list;

// Starts zeroed.
struct division {
	int64_t start_ns, end_ns;
	int64_t unclaimed_ns;
	segment_list segments; // of the causes that have been settled, and then the present claims
	size_t settled;

	int64_t claimed_to_ns, claimed_ns; // by the present cause
	segment_list merged;
};

void division_deinit(struct division *division);

static inline void division_begin(struct division *division, int64_t start_ns, int64_t end_ns)
{
	division->start_ns = division->claimed_to_ns = start_ns;
	division->end_ns = end_ns;
	division->unclaimed_ns = end_ns - start_ns;
	division->claimed_ns = 0;
	division->segments.count = division->settled = 0;
}

// Field by field: a copy of a whole segment has to wait for the narrow stores that have just made
// it.
static ALWAYS_INLINE void segment_store(struct segment *into, const struct segment *from,
					int64_t start_ns, int64_t end_ns)
{
	into->start_ns = start_ns;
	into->end_ns = end_ns;
	into->culprit = from->culprit;
	into->detail = from->detail;
	into->cpu = from->cpu;
	into->culprit_prio = from->culprit_prio;
	into->cause = from->cause;
	into->is_inferred = from->is_inferred;
}

static ALWAYS_INLINE void division_claim(struct division *division, struct segment claim)
{
	int64_t start_ns = MAX(claim.start_ns, division->claimed_to_ns);
	int64_t end_ns = MIN(claim.end_ns, division->end_ns);

	if (end_ns <= start_ns)
		return;
	division->claimed_to_ns = end_ns;
	division->claimed_ns += end_ns - start_ns;
	ARRAY_RESERVE(division->segments, division->segments.count + 1);
	segment_store(&division->segments.items[division->segments.count++], &claim, start_ns,
		      end_ns);
}

void division_merge(struct division *division);

// After each cause has made its claims.
static inline void division_settle(struct division *division)
{
	if (division->segments.count == division->settled)
		return;
	if (division->settled)
		division_merge(division);
	else
		division->unclaimed_ns -= division->claimed_ns;
	division->settled = division->segments.count;
	division->claimed_ns = 0;
	division->claimed_to_ns = division->start_ns;
}
