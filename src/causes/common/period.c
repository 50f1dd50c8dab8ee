#include "causes/common/period.h"

#include "causes/common/grid.h"

enum { FEWEST_ACTIVATIONS = 8 };

static const int64_t SHORTEST_PERIOD_NS = 50 * NS_PER_US;

// By insertion, since they are few.
static int64_t median(int64_t *amounts, size_t count)
{
	for (size_t sorted = 1; sorted < count; sorted++) {
		int64_t amount = amounts[sorted];
		size_t at = sorted;

		for (; at && amounts[at - 1] > amount; at--)
			amounts[at] = amounts[at - 1];
		amounts[at] = amount;
	}
	return amounts[(count - 1) / 2];
}

// The median distance from the median.
static int64_t spread(int64_t *amounts, size_t count)
{
	int64_t middle = median(amounts, count);

	for (size_t i = 0; i < count; i++)
		amounts[i] = MAX(amounts[i] - middle, middle - amounts[i]);
	return median(amounts, count);
}

// Whether three in four of the amounts are within a tenth of a multiple of the period, and half of
// them of the period itself.
static bool are_regular(const int64_t *amounts_ns, size_t count, int64_t period_ns)
{
	size_t regular = 0, single = 0;

	for (size_t i = 0; period_ns >= SHORTEST_PERIOD_NS && i < count; i++) {
		if (is_on_grid(period_ns, amounts_ns[i])) {
			regular++;
			single += grid_steps(period_ns, amounts_ns[i]) == 1;
		}
	}
	return count + 1 >= FEWEST_ACTIVATIONS && 4 * regular >= 3 * count && 2 * single >= count;
}

bool period_find(const struct periodic *self, struct periodic_task *own)
{
	const struct activation *kept = own->kept.items;
	int64_t gaps_ns[KEPT_ACTIVATIONS], sleeps_ns[KEPT_ACTIVATIONS];
	size_t count = own->kept.count - 1, relative = 0;
	int64_t given_ns = self->request.period_ns;

	for (size_t i = 0; i < count; i++) {
		gaps_ns[i] = MAX(kept[i + 1].release_ns - kept[i].release_ns, 0);
		sleeps_ns[i] = MAX(kept[i + 1].release_ns - kept[i].end_ns, 0);
		relative += kept[i + 1].was_relative;
	}

	int64_t period_ns = given_ns ? given_ns : median(gaps_ns, count);
	bool has_grid = (given_ns && filter_chooses_tasks(self->filter)) ||
			are_regular(gaps_ns, count, period_ns);

	// On a busy machine, only the sleeps of a task that polls are regular.
	if (!has_grid && (given_ns || !own->is_timed || period_ns < SHORTEST_PERIOD_NS ||
			  !are_regular(sleeps_ns, count, median(sleeps_ns, count))))
		return false;

	int64_t gap_spread_ns = spread(gaps_ns, count), sleep_spread_ns = spread(sleeps_ns, count);

	own->period_ns = period_ns;
	own->series_stride = 1;
	own->is_relative = !has_grid || 2 * relative > count || sleep_spread_ns < gap_spread_ns / 2;
	own->keeps_pace = gap_spread_ns < sleep_spread_ns / 2;
	return true;
}
