#include "analyses/why/idle.h"

enum { MOST_RANGES = 4096 };

void idle_time_deinit(struct idle_time *idle)
{
	free(idle->by_cpu.items);
	free(idle->ranges.items);
}

// Keeps the list short in a long stall, by merging neighbours in its older half.
static void merge_old_ranges(struct idle_time *idle)
{
	struct idle_range *ranges = idle->ranges.items;
	size_t pairs = idle->ranges.count / 4;

	for (size_t i = 0; i < pairs; i++)
		ranges[i] = (struct idle_range){ranges[2 * i].start_ns, ranges[2 * i + 1].end_ns,
						ranges[2 * i].covered_ns +
							ranges[2 * i + 1].covered_ns};
	memmove(ranges + pairs, ranges + 2 * pairs,
		(idle->ranges.count - 2 * pairs) * sizeof(*ranges));
	idle->ranges.count -= pairs;
}

// Spans are reported as they end, so a new one nearly always belongs at the end of the list.
void idle_time_add(struct idle_time *idle, int32_t cpu, int64_t start_ns, int64_t end_ns)
{
	if (end_ns <= start_ns)
		return;
	ARRAY_RESERVE(idle->ranges, idle->ranges.count + 1);

	struct idle_range *ranges = idle->ranges.items,
			  merged = {start_ns, end_ns, end_ns - start_ns};
	size_t after = idle->ranges.count, first;

	ARRAY_AT(idle->by_cpu, cpu) += merged.covered_ns;
	while (after && ranges[after - 1].start_ns > end_ns)
		after--;
	for (first = after; first && ranges[first - 1].end_ns >= start_ns; first--) {
		const struct idle_range *old = &ranges[first - 1];
		int64_t shared_ns = MIN(old->end_ns, end_ns) - MAX(old->start_ns, start_ns);

		merged.covered_ns += MAX(old->covered_ns - shared_ns, 0);
		merged.start_ns = MIN(merged.start_ns, old->start_ns);
		merged.end_ns = MAX(merged.end_ns, old->end_ns);
	}
	memmove(ranges + first + 1, ranges + after, (idle->ranges.count - after) * sizeof(*ranges));
	ranges[first] = merged;
	idle->ranges.count += first + 1 - after;
	if (idle->ranges.count > MOST_RANGES)
		merge_old_ranges(idle);
}

int64_t idle_time_of_any(const struct idle_time *idle)
{
	int64_t ns = 0;

	ARRAY_EACH(range, idle->ranges)
		ns += range->covered_ns;
	return ns;
}
