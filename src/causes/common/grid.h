// Finds the period of moments that lie on one grid, although some of its points have none.
//
// The candidates are the gaps between neighbours, and their whole fractions. The longest that most
// gaps are a multiple of wins, and is refined over all the gaps that fit:
//
//	moments  0    100.2   199.9          500.1
//	gaps       100.2   99.7       300.2           period = 500.1 / 5
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct grid {
	int64_t period_ns; // UNKNOWN if there is no grid
	int64_t origin_ns; // a point of it: the earliest of the moments, for its place on the grid
	size_t moments; // that fit
};

// The moments are in rising order, and may be late by up to `jitter_ns`, or a tenth of the period.
struct grid grid_fit(const int64_t *moments_ns, size_t count, int64_t jitter_ns);

// How many periods a gap is, to the nearest.
static inline int64_t grid_steps(int64_t period_ns, int64_t gap_ns)
{
	return gap_ns / period_ns + (gap_ns % period_ns > period_ns / 2);
}
