// No two runs are equal, and most users have only two. So a change in a cost counts only if it is
//
//  - a fair part of what it was, and of the run time of the row's task,
//  - a fair part of the trace's duration,
//  - more than chance explains, where it is counted or estimated from samples,
//  - more than repeats explain, where there are any, and
//  - not just work that moved between the members of a pool, or blame between culprits.
//
// So a job that runs for 2 s is no worse for waiting 150 ms instead of 5. A task that runs for 20
// ms is.
#include "compare/changes.h"

struct thresholds {
	double of_cost, of_window;
	double floor_ns; // in all but the shortest traces
};

// One run can be a few time slices luckier than another. Repeats measure that, and less is assumed.
static const struct thresholds one_run = {
	.of_cost = 0.1, .of_window = 0.05, .floor_ns = 50 * NS_PER_MS};
static const struct thresholds repeats = {
	.of_cost = 0.02, .of_window = 0.01, .floor_ns = 5 * NS_PER_MS};

// A cost that triples by this much counts however long the trace is.
static const double ENOUGH_IF_TRIPLED_NS = 50 * NS_PER_MS;

static const double SAMPLE_DEVIATIONS = 3, COUNT_DEVIATIONS = 2;

static const struct column wall_column = {"wall_ns", COL_DURATION, ROLE_COST};

static bool is_cost(const struct changes *changes, const struct series *series,
		    const struct column *measure)
{
	if (measure->meaning == MEANS_RUN_TIME_AGAIN && changes->tasks)
		return false;
	return (measure->role == ROLE_COST && !column_is_real(measure)) ||
	       (series->lost_a_cost && measure->meaning == MEANS_FALLBACK_COST);
}

// NaN where there is none.
static double base_run_time(const struct changes *changes, struct str name)
{
	const struct series *tasks = changes->tasks;
	const struct series_row *task = tasks && name.data ? series_find_task(tasks, name) : NULL;
	int measure = task ? series_find_role(tasks, ROLE_COST) : -1;

	return measure < 0 ? NAN : series_estimate(tasks, task, (size_t)measure).mean[BASE];
}

// Of two counts of independent events, by Poisson's law.
static bool is_beyond_chance(struct estimate count, double deviations)
{
	return fabs(count.mean[NEW] - count.mean[BASE]) >
	       deviations * sqrt(count.mean[NEW] + count.mean[BASE]);
}

static double least_duration(const struct thresholds *least, double window_ns,
			     const struct estimate *estimate)
{
	double part_ns = fmax(window_ns, 0) * least->of_window;

	if (fmax(estimate->mean[BASE], estimate->mean[NEW]) >=
	    3 * fmin(estimate->mean[BASE], estimate->mean[NEW]))
		part_ns = fmin(part_ns, ENOUGH_IF_TRIPLED_NS);
	return fmax(part_ns, fmin(least->floor_ns, 2 * window_ns * least->of_window));
}

static bool is_significant(const struct changes *changes, const struct change *change)
{
	const struct estimate *estimate = &change->estimate;
	bool has_repeats = changes->comparison->count > 2,
	     is_timed = change->measure->type == COL_DURATION;
	const struct thresholds *least = has_repeats ? &repeats : &one_run;
	double size = fabs(change->delta), cost = estimate->mean[BASE];
	int samples = change->series ? series_find_meaning(change->series, MEANS_SAMPLES) : -1;

	if (is_timed && change->row)
		cost = fmax(cost, base_run_time(changes, change->row->task));
	if (size <= estimate->noise || size < cost * least->of_cost)
		return false;
	// The first missed deadline is news.
	if (!is_timed)
		return has_repeats || fmin(estimate->mean[BASE], estimate->mean[NEW]) == 0 ||
		       is_beyond_chance(*estimate, COUNT_DEVIATIONS);
	if (samples >= 0 &&
	    !is_beyond_chance(series_estimate(change->series, change->row, (size_t)samples),
			      SAMPLE_DEVIATIONS))
		return false;
	return size >= least_duration(least, changes->comparison->window_ns, estimate);
}

static struct change judge(const struct changes *changes, struct change change, bool counts)
{
	for (enum side side = BASE; side <= NEW && !column_is_real(change.measure); side++)
		change.estimate.mean[side] = round(change.estimate.mean[side]);
	change.delta = change.estimate.mean[NEW] - change.estimate.mean[BASE];
	if (!counts)
		change.verdict = CONTEXT;
	else if (!is_significant(changes, &change))
		change.verdict = WITHIN_NOISE;
	else
		change.verdict = change.delta > 0 ? REGRESSION : IMPROVEMENT;
	return change;
}

static struct change change_of(const struct changes *changes, const struct series *series,
			       const struct series_row *row, size_t index)
{
	const struct column *measure = &series->measures.items[index];

	return judge(changes,
		     (struct change){.series = series,
				     .row = row,
				     .measure = measure,
				     .estimate = series_estimate(series, row, index)},
		     is_cost(changes, series, measure) && !row->word.is_deliberate);
}

static void add_change(struct changes *changes, struct change change)
{
	change.arrival = changes->all.count;
	if (!isnan(change.delta) && change.delta != 0)
		ARRAY_PUSH(changes->all, change);
}

// A member of a pool counts if the pool as a whole does. Where the pool does and no member does by
// itself, the pool gets a row.
static void add_measure(struct changes *changes, const struct series *series, size_t measure)
{
	SCOPED_FREE bool *has_member = xcalloc(series->pools.all.count, sizeof(bool));

	ARRAY_EACH(row, series->rows.all) {
		const struct series_row *pool = &series->pools.all.items[row->pool];
		struct change change = change_of(changes, series, row, measure);

		if (change.verdict < WITHIN_NOISE && pool->members > 1 &&
		    change_of(changes, series, pool, measure).verdict != change.verdict)
			change.verdict = WITHIN_NOISE;
		has_member[row->pool] |= change.verdict < WITHIN_NOISE;
		add_change(changes, change);
	}
	ARRAY_EACH(pool, series->pools.all) {
		struct change change = change_of(changes, series, pool, measure);

		if (pool->members > 1 && change.verdict < WITHIN_NOISE &&
		    !has_member[pool - series->pools.all.items])
			add_change(changes, change);
	}
}

void changes_add_series(struct changes *changes, const struct series *series)
{
	for (size_t measure = 0; measure < series->measures.count; measure++)
		add_measure(changes, series, measure);
}

struct change changes_add_wall_time(struct changes *changes)
{
	const struct comparison *comparison = changes->comparison;
	SCOPED_FREE double *walls = xcalloc(comparison->count, sizeof(*walls));

	for (size_t run = 0; run < comparison->count; run++) {
		const struct result_subject *subject = &comparison->runs[run].result->subject;

		walls[run] = subject->is_whole_job && subject->wall_ns > 0
				     ? (double)subject->wall_ns
				     : NAN;
	}

	struct change change =
		judge(changes,
		      (struct change){.measure = &wall_column,
				      .estimate = comparison_estimate(comparison, walls)},
		      true);

	add_change(changes, change);
	return change;
}

static bool overlaps(const struct change *change)
{
	return change->row && change->row->word.overlaps;
}

// Wall time is the outcome of the other changes, and so follows them.
static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	bool a_timed = a->measure->type == COL_DURATION, b_timed = b->measure->type == COL_DURATION;

	if (a->verdict != b->verdict)
		return COMPARE(a->verdict, b->verdict);
	if (!a->series != !b->series)
		return a->series ? -1 : 1;
	if (a_timed != b_timed)
		return COMPARE(b_timed, a_timed);
	if (overlaps(a) != overlaps(b))
		return overlaps(a) ? 1 : -1;
	if (fabs(a->delta) != fabs(b->delta))
		return COMPARE(fabs(b->delta), fabs(a->delta));
	return COMPARE(a->arrival, b->arrival);
}

void changes_rank(struct changes *changes)
{
	sort_items(changes->all.items, changes->all.count, sizeof(struct change), compare_changes);
}
