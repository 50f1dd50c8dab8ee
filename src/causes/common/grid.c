#include "causes/common/grid.h"

#include "base/memory.h"
#include "base/number.h"

enum { MOST_FRACTIONS = 4, MOST_CANDIDATES = 16 };

static bool is_multiple(int64_t period_ns, int64_t gap_ns, int64_t jitter_ns)
{
	int64_t rest_ns = gap_ns % period_ns;

	return grid_steps(period_ns, gap_ns) &&
	       MIN(rest_ns, period_ns - rest_ns) <= MIN(jitter_ns, period_ns / 10);
}

static struct grid try_period(const int64_t *moments_ns, size_t count, int64_t period_ns,
			      int64_t jitter_ns)
{
	int64_t total_ns = 0, steps = 0;
	struct grid grid = {.period_ns = UNKNOWN, .moments = 1};

	for (size_t i = 1; i < count; i++) {
		int64_t gap_ns = moments_ns[i] - moments_ns[i - 1];

		if (!is_multiple(period_ns, gap_ns, jitter_ns))
			continue;
		if (!steps)
			grid.origin_ns = moments_ns[i - 1];
		total_ns += gap_ns;
		steps += grid_steps(period_ns, gap_ns);
		period_ns = total_ns / steps;
		grid.moments++;
	}
	if (5 * (grid.moments - 1) >= 4 * (count - 1))
		grid.period_ns = period_ns;
	return grid;
}

// A moment is never early, so the grid lies at the earliest of them.
static void align(struct grid *grid, const int64_t *moments_ns, size_t count, int64_t jitter_ns)
{
	int64_t earliest_ns = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t gap_ns = moments_ns[i] - grid->origin_ns;

		if (gap_ns > 0 && is_multiple(grid->period_ns, gap_ns, jitter_ns) &&
		    gap_ns % grid->period_ns > grid->period_ns / 2)
			earliest_ns = MIN(earliest_ns, gap_ns % grid->period_ns - grid->period_ns);
	}
	grid->origin_ns += earliest_ns;
}

struct grid grid_fit(const int64_t *moments_ns, size_t count, int64_t jitter_ns)
{
	struct grid best = {.period_ns = UNKNOWN};

	for (int64_t fraction = 1; fraction <= MOST_FRACTIONS && best.period_ns == UNKNOWN;
	     fraction++) {
		for (size_t i = 1; i < MIN(count, MOST_CANDIDATES); i++) {
			int64_t period_ns = (moments_ns[i] - moments_ns[i - 1]) / fraction;
			struct grid grid =
				period_ns > 0 ? try_period(moments_ns, count, period_ns, jitter_ns)
					      : best;

			if (grid.period_ns != UNKNOWN &&
			    (best.period_ns == UNKNOWN || grid.moments > best.moments))
				best = grid;
		}
	}
	if (best.period_ns != UNKNOWN)
		align(&best, moments_ns, count, jitter_ns);
	return best;
}
