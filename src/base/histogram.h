// A mergeable distribution of durations. It starts zeroed.
//
// The first few values are kept as they are, so small distributions are exact and cost little.
// Larger ones use log-linear buckets, 64 to each power of two: a percentile is then within 0.8%.
// Buckets are the same in every histogram, which is what lets a fleet's distributions be added.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct histogram {
	int64_t count, sum, min, max;
	int64_t *values; // while the count is small
	uint32_t **octaves; // afterwards; an octave's counters are allocated on first use
};

void histogram_deinit(struct histogram *hist);

// `value` is not negative.
void histogram_add(struct histogram *hist, int64_t value);
void histogram_prefetch(const struct histogram *hist, int64_t value); // before it is added
void histogram_merge(struct histogram *into, const struct histogram *from);

// Nearest rank, for `per_mille` in 1 to 1000. UNKNOWN when there are no values.
int64_t histogram_percentile(const struct histogram *hist, unsigned per_mille);

struct histogram_bucket {
	unsigned index;
	int64_t low, high; // both inclusive
	int64_t count;
};

// Calls `visit` for each bucket that has values, in rising order.
void histogram_each(const struct histogram *hist,
		    void (*visit)(void *context, const struct histogram_bucket *), void *context);
