#include "readers/tracedat/clock.h"

#include "base/limits.h"

struct clock_shift {
	uint64_t time, offset, scale, fraction_bits;
};

struct clock_shifts {
	struct clock_shift *items; // by time
	size_t count;
};

static int compare_shifts(const void *a, const void *b)
{
	return COMPARE(((const struct clock_shift *)a)->time,
		       ((const struct clock_shift *)b)->time);
}

static void read_cpu_shifts(struct clock_shifts *shifts, struct arena *arena, struct cursor *cur)
{
	size_t count = cursor_u32(cur);
	const uint8_t *times = cursor_items(cur, count, 3 * sizeof(uint64_t));

	if (!times)
		return;
	shifts->count = count;
	shifts->items = arena_alloc(arena, count * sizeof(*shifts->items));
	for (size_t i = 0; i < count; i++)
		shifts->items[i] = (struct clock_shift){
			.time = load_u64(times + 8 * i, cur->swap),
			.offset = load_u64(times + 8 * (count + i), cur->swap),
			.scale = load_u64(times + 8 * (2 * count + i), cur->swap),
		};
}

void dat_clock_read_shifts(struct dat_clock *clock, struct arena *arena, struct cursor *cur)
{
	enum { INTERPOLATE = 1 };

	cursor_skip(cur, 8); // the host's trace id

	uint32_t flags = cursor_u32(cur);
	size_t cpus = cursor_u32(cur);

	if (cpus > LIMIT_CPUS || cpus > cursor_left(cur) / 4) {
		cursor_skip(cur, UINT64_MAX);
		return;
	}

	struct clock_shifts *shifts = arena_alloc(arena, cpus * sizeof(*shifts));

	for (size_t cpu = 0; cpu < cpus; cpu++)
		read_cpu_shifts(&shifts[cpu], arena, cur);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		// Older files end before the fractions.
		for (size_t i = 0; i < shifts[cpu].count && cursor_left(cur); i++)
			shifts[cpu].items[i].fraction_bits = cursor_u64(cur) & 63;
		sort_items(shifts[cpu].items, shifts[cpu].count, sizeof(struct clock_shift),
			   compare_shifts);
	}
	if (cursor_overran(cur))
		return;
	clock->shifts = shifts;
	clock->shifted_cpus = cpus;
	clock->interpolate = flags & INTERPOLATE;
}

static uint64_t shift_to_host(const struct clock_shifts *shifts, bool interpolate, uint64_t stamp)
{
	if (shifts->count < 2)
		return stamp + (shifts->count ? shifts->items[0].offset : 0);

	// The two measurements around the stamp, or the two nearest to it.
	size_t low = 0, high = shifts->count - 1;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		*(stamp < shifts->items[middle].time ? &high : &low) = middle;
	}

	const struct clock_shift *before = &shifts->items[low], *after = &shifts->items[high];
	uint64_t span = after->time - before->time, offset = before->offset;

	if (interpolate && (int64_t)span > 0)
		offset += (uint64_t)((int64_t)((stamp - before->time) * (after->offset - offset) +
					       span / 2) /
				     (int64_t)span);
	return (stamp * before->scale >> before->fraction_bits) + offset;
}

uint64_t dat_clock_scale(const struct dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
	if (cpu < clock->shifted_cpus)
		stamp = shift_to_host(&clock->shifts[cpu], clock->interpolate, stamp);
	if (!clock->multiplier)
		return stamp;

	// The product has 96 bits, so it is made in two halves. The shift is at most 32.
	uint64_t low = (stamp & UINT32_MAX) * clock->multiplier;
	uint64_t high = (stamp >> 32) * clock->multiplier;

	return (low >> clock->shift) + (high << (32 - clock->shift));
}
