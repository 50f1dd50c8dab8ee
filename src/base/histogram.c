#include "base/histogram.h"

#include <string.h>

enum { STEP_BITS = HISTOGRAM_STEP_BITS, STEPS = 1 << STEP_BITS, OCTAVES = 64 - STEP_BITS };
enum { FIRST_VALUES = 8, EXACT_VALUES = 16 * FIRST_VALUES };

void histogram_deinit(struct histogram *hist)
{
	for (size_t i = 0; hist->octaves && i < OCTAVES; i++)
		free(hist->octaves[i]);
	free(hist->octaves);
	free(hist->values);
	*hist = (struct histogram){0};
}

static struct histogram_bucket bucket_at(unsigned index, int64_t count)
{
	unsigned shift = index < STEPS ? 0 : index / STEPS - 1;
	int64_t low = (int64_t)(index - shift * STEPS) << shift;

	return (struct histogram_bucket){index, low, low + ((INT64_C(1) << shift) - 1), count};
}

static inline uint32_t *octave_at(struct histogram *hist, unsigned octave)
{
	if (UNLIKELY(!hist->octaves[octave]))
		hist->octaves[octave] = xcalloc(STEPS, sizeof(uint32_t));
	return hist->octaves[octave];
}

static void count_in_bucket(struct histogram *hist, unsigned index, uint32_t count)
{
	uint32_t *counter = &octave_at(hist, index / STEPS)[index % STEPS];

	if (UNLIKELY(__builtin_add_overflow(*counter, count, counter)))
		*counter = UINT32_MAX;
}

static RARE void switch_to_buckets(struct histogram *hist)
{
	SCOPED_FREE int64_t *values = TAKE(hist->values);

	hist->octaves = xcalloc(OCTAVES, sizeof(*hist->octaves));
	for (int64_t i = 0; i < hist->count; i++)
		count_in_bucket(hist, histogram_bucket_of(values[i]), 1);
}

static void keep_exactly(struct histogram *hist, int64_t value)
{
	size_t at = (size_t)hist->count;

	if (at == 0 || at == FIRST_VALUES || at == 4 * FIRST_VALUES)
		hist->values =
			xrealloc(hist->values, MAX(at * 4, FIRST_VALUES), sizeof(*hist->values));
	hist->values[at] = value;
}

// Sorting leaves the distribution as it is, so a constant histogram allows it.
static void sort_values(const struct histogram *hist)
{
	for (int64_t sorted = 1; !hist->octaves && sorted < hist->count; sorted++) {
		int64_t value = hist->values[sorted], at = sorted;

		for (; at > 0 && hist->values[at - 1] > value; at--)
			hist->values[at] = hist->values[at - 1];
		hist->values[at] = value;
	}
}

// Moves the values below `limit` to the front, with no branch on them, and returns how many they
// are.
static size_t partition(int64_t *values, size_t count, uint64_t limit)
{
	size_t below = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t value = values[i];

		values[i] = values[below];
		values[below] = value;
		below += (uint64_t)value < limit;
	}
	return below;
}

// The value that sorting would put at `index`, by quickselect.
static int64_t select_value(int64_t *values, size_t count, size_t index)
{
	while (count > 1) {
		int64_t pivot = values[count / 2];
		size_t below = partition(values, count, (uint64_t)pivot);

		if (index < below) {
			count = below;
			continue;
		}
		if (!below && index < (below = partition(values, count, (uint64_t)pivot + 1)))
			return pivot;
		values += below;
		count -= below;
		index -= below;
	}
	return values[0];
}

static inline void add_totals(struct histogram *hist, int64_t count, int64_t sum, int64_t min,
			      int64_t max)
{
	hist->min = hist->count ? MIN(hist->min, min) : min;
	hist->max = MAX(hist->max, max);
	hist->count += count;
	accumulate(&hist->sum, sum);
}

void histogram_add_slowly(struct histogram *hist, int64_t value)
{
	if (UNLIKELY(!hist->octaves && hist->count == EXACT_VALUES))
		switch_to_buckets(hist);
	if (LIKELY(hist->octaves))
		count_in_bucket(hist, histogram_bucket_of(value), 1);
	else
		keep_exactly(hist, value);
	add_totals(hist, 1, value, value, value);
}

// Written so that the compiler uses vectors.
static void merge_octave(uint32_t *restrict into, const uint32_t *restrict from)
{
	for (unsigned step = 0; step < STEPS; step++) {
		uint32_t sum = into[step] + from[step];

		into[step] = sum | -(uint32_t)(sum < from[step]);
	}
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
	if (!from->octaves) {
		for (int64_t i = 0; i < from->count; i++)
			histogram_add(into, from->values[i]);
		return;
	}
	if (!into->octaves)
		switch_to_buckets(into);
	for (unsigned octave = 0; octave < OCTAVES; octave++)
		if (from->octaves[octave])
			merge_octave(octave_at(into, octave), from->octaves[octave]);
	add_totals(into, from->count, from->sum, from->min, from->max);
}

void histogram_each(const struct histogram *hist,
		    void (*visit)(void *context, const struct histogram_bucket *), void *context)
{
	sort_values(hist);
	for (int64_t i = 0; !hist->octaves && i < hist->count;) {
		struct histogram_bucket bucket = bucket_at(histogram_bucket_of(hist->values[i]), 0);

		for (; i < hist->count && hist->values[i] <= bucket.high; i++)
			bucket.count++;
		visit(context, &bucket);
	}
	for (unsigned octave = 0; hist->octaves && octave < OCTAVES; octave++) {
		for (unsigned step = 0; hist->octaves[octave] && step < STEPS; step++) {
			uint32_t count = hist->octaves[octave][step];

			if (!count)
				continue;

			struct histogram_bucket bucket = bucket_at(octave * STEPS + step, count);

			visit(context, &bucket);
		}
	}
}

size_t histogram_bucket_count(const struct histogram *hist)
{
	uint64_t seen[OCTAVES] = {0};
	size_t count = 0;

	for (int64_t i = 0; !hist->octaves && i < hist->count; i++) {
		unsigned bucket = histogram_bucket_of(hist->values[i]);

		count += !(seen[bucket / STEPS] >> bucket % STEPS & 1);
		seen[bucket / STEPS] |= UINT64_C(1) << bucket % STEPS;
	}
	for (unsigned octave = 0; hist->octaves && octave < OCTAVES; octave++)
		for (unsigned step = 0; hist->octaves[octave] && step < STEPS; step++)
			count += hist->octaves[octave][step] != 0;
	return count;
}

// The middle of the bucket that holds the value of a rank, counted from 1.
static int64_t value_in_buckets(const struct histogram *hist, int64_t rank)
{
	for (unsigned octave = 0; octave < OCTAVES; octave++) {
		const uint32_t *counts = hist->octaves[octave];
		int64_t in_octave = 0;

		if (!counts)
			continue;
		for (unsigned step = 0; step < STEPS; step++)
			in_octave += counts[step];
		if (rank > in_octave) {
			rank -= in_octave;
			continue;
		}
		for (unsigned step = 0; step < STEPS; step++) {
			if ((rank -= counts[step]) > 0)
				continue;

			struct histogram_bucket bucket = bucket_at(octave * STEPS + step, 0);

			return MIN(MAX(bucket.low + (bucket.high - bucket.low) / 2, hist->min),
				   hist->max);
		}
	}
	return hist->max;
}

int64_t histogram_percentile(const struct histogram *hist, unsigned per_mille)
{
	int64_t rank = (hist->count * per_mille + 999) / 1000;

	if (!hist->count)
		return UNKNOWN;
	if (rank == hist->count)
		return hist->max;
	if (hist->octaves)
		return value_in_buckets(hist, rank);
	return select_value(hist->values, (size_t)hist->count, (size_t)rank - 1);
}
