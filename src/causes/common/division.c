#include "causes/common/division.h"

void division_deinit(struct division *division)
{
	free(division->segments.items);
	free(division->claims.items);
	free(division->merged.items);
}

void division_merge(struct division *division)
{
	segment_list merged = division->merged;
	const struct segment *taken = division->segments.items;
	const struct segment *last_taken = taken + division->segments.count;
	int64_t at_ns = division->start_ns;

	// Each segment that is taken can cut one claim in two.
	ARRAY_RESERVE(merged, 2 * division->segments.count + division->claims.count);
	merged.count = 0;
	ARRAY_EACH(claim, division->claims) {
		for (at_ns = MAX(at_ns, claim->start_ns); at_ns < claim->end_ns;) {
			if (taken < last_taken && taken->start_ns <= at_ns) {
				at_ns = MAX(at_ns, taken->end_ns);
				merged.items[merged.count++] = *taken++;
				continue;
			}

			struct segment *part = &merged.items[merged.count++];

			*part = *claim;
			part->start_ns = at_ns;
			if (taken < last_taken)
				part->end_ns = MIN(part->end_ns, taken->start_ns);
			at_ns = part->end_ns;
			division->unclaimed_ns -= segment_ns(part);
		}
	}
	while (taken < last_taken)
		merged.items[merged.count++] = *taken++;
	division->merged = division->segments;
	division->segments = merged;
}
