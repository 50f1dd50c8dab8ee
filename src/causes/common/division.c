#include "causes/common/division.h"

void division_deinit(struct division *division)
{
	free(division->segments.items);
	free(division->merged.items);
}

void division_merge(struct division *division)
{
	const struct segment *taken = division->segments.items;
	const struct segment *claims = taken + division->settled;
	const struct segment *end = taken + division->segments.count;
	int64_t at_ns = division->start_ns;

	// Each segment that is taken can cut one claim in two.
	ARRAY_RESERVE(division->merged, division->segments.count + division->settled);

	struct segment *merged = division->merged.items, *out = merged;
	size_t capacity = division->merged.capacity;

	for (const struct segment *claim = claims; claim < end; claim++) {
		for (at_ns = MAX(at_ns, claim->start_ns); at_ns < claim->end_ns;) {
			if (taken < claims && taken->start_ns <= at_ns) {
				at_ns = MAX(at_ns, taken->end_ns);
				segment_store(out++, taken, taken->start_ns, taken->end_ns);
				taken++;
				continue;
			}

			int64_t to_ns = taken < claims ? MIN(claim->end_ns, taken->start_ns)
						       : claim->end_ns;

			segment_store(out++, claim, at_ns, to_ns);
			division->unclaimed_ns -= to_ns - at_ns;
			at_ns = to_ns;
		}
	}
	for (; taken < claims; taken++)
		segment_store(out++, taken, taken->start_ns, taken->end_ns);
	division->merged.items = division->segments.items;
	division->merged.capacity = division->segments.capacity;
	division->segments = (segment_list){merged, (size_t)(out - merged), capacity};
}
