// Claims for a cause that follows ranges; see facts/ranges.h.
#pragma once

#include "causes/cause.h"
#include "facts/ranges.h"

// Claims what the task's ranges cover of the interval, and forgets those that it leaves behind.
static inline void claim_ranges(struct ranges *ranges, const struct interval *interval,
				enum cause_id cause, struct division *division)
{
	struct task_ranges *own = ranges_of(ranges, interval->task);
	struct segment segment = whole_of(interval, cause);
	size_t kept = 0;

	if (!own)
		return;
	for (size_t i = 0; i < own->ended.count + (own->depth > 0); i++) {
		const struct range *range =
			i < own->ended.count ? &own->ended.items[i] : &own->open;

		segment.start_ns = range->start_ns;
		segment.end_ns = range->end_ns;
		segment.detail = range->detail;
		division_claim(division, segment);
		if (range != &own->open && range->end_ns > interval->end_ns)
			own->ended.items[kept++] = *range;
	}
	own->ended.count = kept;
}
