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
	segment_list segments; // of the causes that have been settled

	int64_t claimed_to_ns, claimed_ns; // by the present cause
	segment_list claims, merged;
};

void division_deinit(struct division *division);

static inline void division_begin(struct division *division, int64_t start_ns, int64_t end_ns)
{
	division->start_ns = division->claimed_to_ns = start_ns;
	division->end_ns = end_ns;
	division->unclaimed_ns = end_ns - start_ns;
	division->claimed_ns = 0;
	division->segments.count = division->claims.count = 0;
}

static ALWAYS_INLINE void division_claim(struct division *division, struct segment claim)
{
	claim.start_ns = MAX(claim.start_ns, division->claimed_to_ns);
	claim.end_ns = MIN(claim.end_ns, division->end_ns);
	if (claim.end_ns <= claim.start_ns)
		return;
	division->claimed_to_ns = claim.end_ns;
	division->claimed_ns += segment_ns(&claim);
	ARRAY_PUSH(division->claims, claim);
}

void division_merge(struct division *division);

// After each cause has made its claims.
static inline void division_settle(struct division *division)
{
	if (!division->claims.count)
		return;
	if (division->segments.count) {
		division_merge(division);
	} else {
		segment_list empty = division->segments;

		division->segments = division->claims;
		division->claims = empty;
		division->unclaimed_ns -= division->claimed_ns;
	}
	division->claims.count = 0;
	division->claimed_ns = 0;
	division->claimed_to_ns = division->start_ns;
}
