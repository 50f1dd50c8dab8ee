#include "compare/diff.h"

#include "base/units.h"
#include "compare/series.h"

const char *const diff_analyses[] = {"summary", "tasks",   "cpus", "latency",
				     "kvm",     "profile", "load", NULL};

static const char *const compared_tables[] = {"tasks",   "latency", "exits", "vcpus",
					      "profile", "load",    "cpus",  "contention"};

static const struct column change_columns[] = {
	{"table", COL_TEXT, ROLE_KEY, 3, .origin = TEXT_PUBLIC},
	{"name", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_SENTENCE},
	{"metric", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC},
	{"base", COL_VALUE, ROLE_DETAIL, 1},
	{"new", COL_VALUE, ROLE_DETAIL, 1},
	{"delta", COL_VALUE, ROLE_DETAIL, 1},
	{"ratio", COL_REAL, ROLE_DETAIL, 4},
	{"noise", COL_VALUE, ROLE_DETAIL, 2},
	{"within_noise", COL_BOOL},
	{"verdict", COL_TEXT, ROLE_DETAIL, 2, .origin = TEXT_PUBLIC},
	{"kind", COL_TEXT, ROLE_KEY, 5, .origin = TEXT_EITHER},
};
static const struct table_spec changes_table = {"changes", "Changes, the worst regression first",
						TABLE_COLUMNS(change_columns),
						.when_empty = "Nothing changed."};

static const struct column antagonist_columns[] = {
	{"name", COL_TEXT, ROLE_KEY, 1, "who waits behind whom", .origin = TEXT_SENTENCE},
	{"base_ns", COL_DURATION, ROLE_TOTAL, 1, "base"},
	{"new_ns", COL_DURATION, ROLE_TOTAL, 1, "new"},
};
static const struct table_spec antagonists_table = {"new_antagonists", "New antagonists",
						    TABLE_COLUMNS(antagonist_columns)};

static const struct column turnover_columns[] = {
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"change", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"run_ns", COL_DURATION, ROLE_TOTAL, 1, "run"},
};
static const struct table_spec turnover_table = {"turnover", "Tasks that came or went",
						 TABLE_COLUMNS(turnover_columns)};

static const struct column run_columns[] = {
	{"side", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"trace", COL_TEXT, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	{"scale", COL_REAL, ROLE_DETAIL, 1, "totals scaled by"},
};
static const struct table_spec runs_table = {"runs", "Runs", TABLE_COLUMNS(run_columns),
					     .view = VIEW_ON_REQUEST};

const struct table_spec *const diff_tables[] = {&changes_table, &antagonists_table, &turnover_table,
						&runs_table, NULL};

// In the order of the table.
enum verdict { REGRESSION, IMPROVEMENT, WITHIN_NOISE, CONTEXT };

struct change {
	const char *table;
	const struct subject *subject;
	const struct column *measure;
	struct estimate estimate;
	double delta;
	enum verdict verdict;
	size_t arrival;
};

struct diff {
	struct comparison comparison;
	struct result *result;
	double window_ns; // that totals are scaled to; NaN if they are not
	struct series series[COUNT_OF(compared_tables)];
	bool wakes_differ;
	ARRAY(struct change) changes;
};

static void diff_deinit(struct diff *diff)
{
	for (size_t i = 0; i < COUNT_OF(diff->series); i++)
		series_deinit(&diff->series[i]);
	free(diff->changes.items);
}

static const struct series *find_series(const struct diff *diff, const char *table)
{
	size_t at = 0;

	while (strcmp(compared_tables[at], table) != 0)
		at++;
	return &diff->series[at];
}

// To the first base run's duration, so that its numbers are those that its own tables show.
static void choose_scales(struct diff *diff, double *scales)
{
	const struct comparison *comparison = &diff->comparison;
	bool timed = true;

	for (size_t run = comparison->count; run-- > 0;) {
		timed &= comparison->runs[run].result->window_ns > 0;
		if (!comparison->runs[run].is_new)
			diff->window_ns = (double)comparison->runs[run].result->window_ns;
	}
	for (size_t run = 0; run < comparison->count; run++)
		scales[run] =
			timed ? diff->window_ns / (double)comparison->runs[run].result->window_ns
			      : 1;
	if (!timed)
		diff->window_ns = NAN;
}

// Without wake events, a wait after a wakeup is counted as sleep: of a task, in a call or in an
// exit.
static bool depends_on_wakes(const char *table, const char *measure)
{
	static const char *const words[] = {"wait", "sleep", "blocked", "halted", "preempted_ns"};
	bool depends = !strcmp(table, "contention");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		depends |= strstr(measure, words[i]) != NULL;
	return depends && strcmp(measure, "preempt_wait_ns") != 0;
}

static bool runs_differ_in_wakes(const struct comparison *comparison)
{
	size_t with_wakes = 0;

	for (size_t run = 0; run < comparison->count; run++) {
		const struct table *tasks =
			result_find_table(comparison->runs[run].result, "tasks");

		if (!tasks || !tasks->row_count)
			return false;
		with_wakes += table_cell(tasks, 0, "wakeup_wait_ns").number != UNKNOWN;
	}
	return with_wakes && with_wakes < comparison->count;
}

static void add_change(struct diff *diff, const char *table, const struct series *series,
		       const struct subject *subject, size_t index)
{
	struct change change = {table, subject, &series->measures.items[index],
				series_estimate(series, subject, index),
				.arrival = diff->changes.count};
	bool is_cost = change.measure->role == ROLE_COST && change.measure->type == COL_DURATION;

	if (diff->wakes_differ && depends_on_wakes(table, change.measure->name))
		return;
	is_cost |= diff->wakes_differ && !strcmp(change.measure->name, "preempt_wait_ns");
	for (enum side side = BASE; side <= NEW && !column_is_real(change.measure); side++)
		change.estimate.mean[side] = round(change.estimate.mean[side]);
	change.delta = change.estimate.mean[NEW] - change.estimate.mean[BASE];
	if (isnan(change.delta) || change.delta == 0)
		return;
	if (!is_cost || subject->deliberate)
		change.verdict = CONTEXT;
	else if (fabs(change.delta) <= change.estimate.noise)
		change.verdict = WITHIN_NOISE;
	else
		change.verdict = change.delta > 0 ? REGRESSION : IMPROVEMENT;
	ARRAY_PUSH(diff->changes, change);
}

static void warn_of_unshared_families(struct diff *diff, const char *table,
				      const struct series *series)
{
	SCOPED_BUFFER struct buffer names = {0};

	ARRAY_EACH(family, series->unshared_families)
		buffer_format(&names, "%s%.*s", names.length ? ", " : "", STR_ARGS(*family));
	if (names.length)
		result_warn(diff->result, "left out of %s, because not every trace has them: %s",
			    table, buffer_view(&names).data);
}

// What an analysis warns of matters only if its table is compared.
static void pass_on_warnings(struct diff *diff, const char *table)
{
	for (size_t run = 0; run < diff->comparison.count; run++) {
		const struct diff_run *each = &diff->comparison.runs[run];

		ARRAY_EACH(caveat, each->result->withheld)
			if (caveat_concerns(caveat, table))
				result_warn(diff->result, "%s: %.*s", each->trace,
					    STR_ARGS(caveat->text));
	}
}

// Returns whether the sides have anything in common in this table.
static bool compare_table(struct diff *diff, const char *table, struct series *series)
{
	if (!series_init(series, &diff->comparison, table))
		return false;
	warn_of_unshared_families(diff, table, series);
	ARRAY_EACH(subject, series->subjects) {
		// `exits` has these too, for each vCPU.
		if (!strcmp(table, "latency") && str_is(subject->family, "kvm"))
			continue;
		for (size_t i = 0; i < series->measures.count; i++)
			add_change(diff, table, series, subject, i);
	}
	// Counts of events, which any two traces have, say nothing of a regression.
	ARRAY_EACH(measure, series->measures)
		if (measure->role == ROLE_COST || !strcmp(table, "profile"))
			return series->subjects.count > 0;
	return false;
}

static bool some_run_has(const struct comparison *comparison, const char *table)
{
	for (size_t run = 0; run < comparison->count; run++)
		if (result_find_table(comparison->runs[run].result, table))
			return true;
	return false;
}

static void warn_of_unshared_tables(struct diff *diff, const struct diff_run *run)
{
	SCOPED_BUFFER struct buffer names = {0};

	for (size_t i = 0; i < COUNT_OF(compared_tables); i++) {
		const char *table = compared_tables[i];

		if (!result_find_table(run->result, table) && strcmp(table, "contention") != 0 &&
		    some_run_has(&diff->comparison, table))
			buffer_format(&names, "%s%s", names.length ? ", " : "", table);
	}
	if (names.length)
		result_warn(diff->result, "not compared, because %s cannot give them: %s",
			    run->trace, buffer_view(&names).data);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	bool a_timed = a->measure->type == COL_DURATION, b_timed = b->measure->type == COL_DURATION;

	if (a->verdict != b->verdict)
		return COMPARE(a->verdict, b->verdict);
	if (a_timed != b_timed)
		return COMPARE(b_timed, a_timed);
	if (fabs(a->delta) != fabs(b->delta))
		return COMPARE(fabs(b->delta), fabs(a->delta));
	return COMPARE(a->arrival, b->arrival);
}

static void add_changes(struct diff *diff)
{
	static const char *const verdicts[] = {"regression", "improvement", "noise", "context"};
	struct table *table = result_add_table(diff->result, &changes_table);

	sort_items(diff->changes.items, diff->changes.count, sizeof(struct change),
		   compare_changes);
	ARRAY_EACH(change, diff->changes) {
		const struct estimate *estimate = &change->estimate;
		enum column_type type = change->measure->type;

		TABLE_ADD(table, CELL_CSTR(change->table), CELL_TEXT(change->subject->name),
			  CELL_CSTR(change->measure->name), cell_value(type, estimate->mean[BASE]),
			  cell_value(type, estimate->mean[NEW]), cell_value(type, change->delta),
			  CELL_REAL(estimate->mean[BASE] > 0
					    ? estimate->mean[NEW] / estimate->mean[BASE]
					    : NAN),
			  cell_value(type, estimate->noise),
			  CELL_INT(known_if(!isnan(estimate->noise),
					    fabs(change->delta) <= estimate->noise)),
			  CELL_CSTR(verdicts[change->verdict]),
			  CELL_TEXT(change->subject->family.length ? change->subject->family
								   : STR_UNKNOWN));
	}
}

// An antagonist is new if it costs ten times what it did, and at least 1% of the trace's duration.
static void add_antagonists(struct diff *diff)
{
	const struct series *series = find_series(diff, "contention");
	struct table *table = result_add_table(diff->result, &antagonists_table);
	int measure = series_find_measure(series, "duration_ns");

	ARRAY_EACH(subject, series->subjects) {
		if (measure < 0 || diff->wakes_differ)
			break;

		struct estimate held = series_estimate(series, subject, (size_t)measure);

		if (held.mean[NEW] >= MAX(10 * held.mean[BASE], diff->window_ns / 100) &&
		    !(held.mean[NEW] - held.mean[BASE] <= held.noise))
			TABLE_ADD(table, CELL_TEXT(subject->name),
				  cell_value(COL_DURATION, held.mean[BASE]),
				  cell_value(COL_DURATION, held.mean[NEW]));
	}
	table_sort(table, "new_ns", FALLING);
}

static void add_turnover(struct diff *diff)
{
	const struct series *series = find_series(diff, "tasks");
	struct table *table = result_add_table(diff->result, &turnover_table);
	int measure = series_find_measure(series, "run_ns");

	ARRAY_EACH(subject, series->subjects) {
		enum side side = subject->on_side[NEW] ? NEW : BASE;

		if (subject->on_side[BASE] != subject->on_side[NEW])
			TABLE_ADD(table, CELL_TEXT(subject->name),
				  CELL_CSTR(side == NEW ? "came" : "went"),
				  cell_value(COL_DURATION,
					     measure < 0 ? NAN
							 : series_estimate(series, subject,
									   (size_t)measure)
								   .mean[side]));
	}
	table_sort(table, "run_ns", FALLING);
}

static void add_runs(struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	struct table *table = result_add_table(diff->result, &runs_table);
	struct result *result = diff->result;
	const char *names[2] = {"", ""};
	size_t counts[2] = {0};

	for (size_t i = 0; i < comparison->count; i++) {
		const struct diff_run *run = &comparison->runs[i];

		TABLE_ADD(table, CELL_CSTR(run->is_new ? "new" : "base"), CELL_CSTR(run->trace),
			  CELL_INT(run->result->window_ns), CELL_REAL(comparison->scales[i]));
		names[run->is_new] = ++counts[run->is_new] == 1
					     ? run->trace
					     : arena_format(&result->arena, "the mean of %zu runs",
							    counts[run->is_new])
						       .data;
	}
	result->heading = arena_format(&result->arena, "From %s to %s", names[BASE], names[NEW]);
	if (!isnan(diff->window_ns))
		result->opening = arena_format(
			&result->arena, "Totals are scaled to the base's duration of %s. %s",
			format_duration((int64_t)MIN(diff->window_ns, 9e18)).text,
			comparison->count > 2 ? "Noise is the difference that repeats explain, "
						"with 95% confidence."
					      : "To tell a change from noise, give several runs "
						"with --base and --new.");
}

struct error *diff_compare(const struct diff_run *runs, size_t count, struct result *result)
{
	SCOPED_FREE double *scales = xcalloc(count, sizeof(*scales));
	CLEANUP(diff_deinit) struct diff diff = {{runs, count, scales}, result};
	bool in_common = false;

	choose_scales(&diff, scales);
	for (size_t i = 0; i < count; i++)
		warn_of_unshared_tables(&diff, &runs[i]);
	diff.wakes_differ = runs_differ_in_wakes(&diff.comparison);
	if (diff.wakes_differ)
		result_warn(result,
			    "not every trace has wake events, so sleeps and the waits after them "
			    "are not compared");
	for (size_t i = 0; i < COUNT_OF(compared_tables); i++) {
		if (!compare_table(&diff, compared_tables[i], &diff.series[i]))
			continue;
		in_common = true;
		pass_on_warnings(&diff, compared_tables[i]);
	}
	if (!in_common)
		return error_remedy(
			error_create(ERR_NO_ANSWER, "the traces have nothing in common to compare"),
			"`coresift info TRACE` says what each can answer.");
	if (isnan(diff.window_ns))
		result_warn(
			result,
			"a trace does not tell its duration, so totals are compared as they are");
	add_changes(&diff);
	add_antagonists(&diff);
	add_turnover(&diff);
	add_runs(&diff);
	return NULL;
}
