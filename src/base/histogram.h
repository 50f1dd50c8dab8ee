// A mergeable distribution of durations. It starts zeroed.
//
// The first few values are kept as they are, so small distributions are exact and cost little.
// Larger ones use log-linear buckets, 64 to each power of two: a percentile is then within 0.8%.
// Buckets are the same in every histogram, which is what lets a fleet's distributions be added.
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "base/number.h"

struct histogram {
	int64_t count, sum, min, max;
	int64_t *values; // while the count is small
	uint32_t **octaves; // afterwards; an octave's counters are allocated on first use
};

void histogram_deinit(struct histogram *hist);

enum { HISTOGRAM_STEP_BITS = 6 };

static inline unsigned histogram_bucket_of(int64_t value)
{
	unsigned shift = 63 - HISTOGRAM_STEP_BITS -
			 (unsigned)__builtin_clzll((uint64_t)value | 1 << HISTOGRAM_STEP_BITS);

	return (shift << HISTOGRAM_STEP_BITS) + (unsigned)(value >> shift);
}

void histogram_add_slowly(struct histogram *hist, int64_t value);

// `value` is not negative.
static ALWAYS_INLINE void histogram_add(struct histogram *hist, int64_t value)
{
	unsigned bucket = histogram_bucket_of(value), step = bucket % (1 << HISTOGRAM_STEP_BITS);
	uint32_t *octave = hist->octaves ? hist->octaves[bucket >> HISTOGRAM_STEP_BITS] : NULL;

	if (UNLIKELY(!octave || octave[step] == UINT32_MAX || value < hist->min ||
		     value > hist->max)) {
		histogram_add_slowly(hist, value);
		return;
	}
	octave[step]++;
	hist->count++;
	accumulate(&hist->sum, value);
}

// Before a value is added: once from afar, and then once from near.
static ALWAYS_INLINE void histogram_prefetch(const struct histogram *hist, int64_t value,
					     bool is_near)
{
	unsigned bucket = histogram_bucket_of(value), octave = bucket >> HISTOGRAM_STEP_BITS;

	if (hist->octaves && !is_near)
		__builtin_prefetch(&hist->octaves[octave]);
	else if (hist->octaves && hist->octaves[octave])
		__builtin_prefetch(&hist->octaves[octave][bucket % (1 << HISTOGRAM_STEP_BITS)]);
	else if (hist->values && !is_near)
		__builtin_prefetch(&hist->values[hist->count]);
}

void histogram_merge(struct histogram *into, const struct histogram *from);

// Nearest rank, for `per_mille` in 1 to 1000. UNKNOWN when there are no values.
int64_t histogram_percentile(const struct histogram *hist, unsigned per_mille);

struct histogram_bucket {
	unsigned index;
	int64_t low, high; // both inclusive
	int64_t count;
};

// How many buckets have values.
size_t histogram_bucket_count(const struct histogram *hist);

// Calls `visit` for each bucket that has values, in rising order.
void histogram_each(const struct histogram *hist,
		    void (*visit)(void *context, const struct histogram_bucket *), void *context);
