#include "compare/diff.h"

#include "compare/opening.h"
#include "compare/stacks.h"
#include "compare/turnover.h"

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
	{"minor", COL_BOOL},
};
static const struct table_spec changes_table = {
	"changes", "Changes, the worst regression first", TABLE_COLUMNS(change_columns),
	.when_empty = "Nothing changed.",
	.aside = {"minor", "Noise, and changes that are no cost"}};

static const struct column antagonist_columns[] = {
	{"name", COL_TEXT, ROLE_KEY, 1, "who waits behind whom", .origin = TEXT_SENTENCE},
	{"base_ns", COL_DURATION, ROLE_TOTAL, 1, "base"},
	{"new_ns", COL_DURATION, ROLE_TOTAL, 1, "new"},
};
static const struct table_spec antagonists_table = {"new_antagonists", "New antagonists",
						    TABLE_COLUMNS(antagonist_columns)};

static const struct column run_columns[] = {
	{"side", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"trace", COL_TEXT, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "duration"},
	{"scale", COL_REAL, ROLE_DETAIL, 1, "totals scaled by"},
	{"subject", COL_TEXT, ROLE_DETAIL, 2},
	{"wall_ns", COL_DURATION, ROLE_DETAIL, 2, "wall time"},
};
static const struct table_spec runs_table = {"runs", "Runs", TABLE_COLUMNS(run_columns),
					     .view = VIEW_ON_REQUEST};

const struct table_spec *const diff_tables[] = {&changes_table,       &antagonists_table,
						&turnover_table,      &runs_table,
						&stack_changes_table, NULL};

struct diff {
	struct comparison comparison; // of the subject, where every run has one
	struct comparison machine;
	struct compared_run *subject_runs; // or NULL
	struct result *result;
	ARRAY(struct series) series; // of the tables that every run has, in the order of their use
	struct changes changes;
};

static void diff_deinit(struct diff *diff)
{
	ARRAY_EACH(series, diff->series)
		series_deinit(series);
	free(diff->series.items);
	free(diff->changes.all.items);
	comparison_deinit(&diff->comparison);
	comparison_deinit(&diff->machine);
	free(diff->subject_runs);
}

static const struct series *find_series(const struct diff *diff, enum table_comparison use)
{
	ARRAY_EACH(series, diff->series)
		if (series->spec->comparison == use)
			return series;
	return NULL;
}

static bool every_run_has(const struct comparison *comparison, const char *table)
{
	for (size_t run = 0; run < comparison->count; run++)
		if (!result_find_table(comparison->runs[run].result, table))
			return false;
	return true;
}

static bool some_run_has_rows(const struct comparison *comparison, const char *name)
{
	for (size_t run = 0; run < comparison->count; run++) {
		const struct table *table = result_find_table(comparison->runs[run].result, name);

		if (table && table->row_count)
			return true;
	}
	return false;
}

// Where the subject has no part in a table, its events were recorded for the sake of other tasks:
// KVM's, while a command drives guests that were already running.
static const struct comparison *comparison_for(const struct diff *diff,
					       const struct table_spec *spec)
{
	bool is_of_others = diff->subject_runs && spec->comparison == COMPARED &&
			    !some_run_has_rows(&diff->comparison, spec->name);

	return is_of_others ? &diff->machine : &diff->comparison;
}

// A trace with fewer events gets vaguer causes, so that time would seem to move between them.
static bool can_compare_causes(struct diff *diff, const struct table_spec *spec)
{
	SCOPED_BUFFER struct buffer lack = {0};
	unsigned needs = 0;

	for (size_t i = 0; i < spec->column_count; i++)
		for (size_t at = 0; spec->columns[i].words && spec->columns[i].words(at).text; at++)
			needs |= spec->columns[i].words(at).needs;
	evidence_describe_lack(needs & diff->comparison.lacks_in_some, &lack);
	if (lack.length)
		result_warn(diff->result, "causes are not compared, because in some runs only, %s",
			    buffer_view(&lack).data);
	return !lack.length;
}

static void make_series(struct diff *diff, const struct result *first)
{
	for (enum table_comparison use = COMPARED_AS_TASKS; use <= COMPARED_AS_ANTAGONISTS; use++) {
		ARRAY_EACH(table, first->tables) {
			const struct table_spec *spec = &(*table)->spec;
			const struct comparison *comparison = comparison_for(diff, spec);

			if (spec->comparison == use && every_run_has(comparison, spec->name) &&
			    (use != COMPARED_AS_CAUSES || can_compare_causes(diff, spec)))
				series_init(&ARRAY_AT(diff->series, diff->series.count), comparison,
					    spec->name);
		}
	}
}

static void append_names(const struct intern *names, struct buffer *text)
{
	ARRAY_EACH(name, names->texts)
		buffer_format(text, "%s%.*s", text->length ? ", " : "", STR_ARGS(*name));
}

static void warn_of_unshared_tables(struct diff *diff, const struct compared_run *run)
{
	CLEANUP(intern_deinit) struct intern names = {0};
	SCOPED_BUFFER struct buffer text = {0};

	for (size_t other = 0; other < diff->comparison.count; other++)
		ARRAY_EACH(table, diff->comparison.runs[other].result->tables)
			if ((*table)->spec.comparison &&
			    !result_find_table(run->result, (*table)->spec.name))
				intern_id(&names, str_from((*table)->spec.name));
	append_names(&names, &text);
	if (text.length)
		result_warn(diff->result, "not compared, because %s cannot give them: %s",
			    run->trace, buffer_view(&text).data);
}

static void pass_on_warnings(struct diff *diff, const char *table)
{
	for (size_t run = 0; run < diff->comparison.count; run++) {
		const struct compared_run *each = &diff->comparison.runs[run];

		ARRAY_EACH(caveat, each->result->withheld)
			if (caveat_concerns(caveat, table))
				result_warn(diff->result, "%s: %.*s", each->trace,
					    STR_ARGS(caveat->text));
	}
}

// Returns whether the sides have anything in common in this table. Counts of events, which any two
// traces have, say nothing of a regression.
static bool compare_series(struct diff *diff, const struct series *series)
{
	SCOPED_BUFFER struct buffer unshared = {0};

	append_names(&series->unshared_families, &unshared);
	if (unshared.length)
		result_warn(diff->result, "left out of %s, because not every trace has them: %s",
			    series->spec->name, buffer_view(&unshared).data);
	if (series->lost_a_cost)
		result_warn(diff->result, "not every trace has all wake events, so sleeps and the "
					  "waits after them are not compared");

	size_t first = diff->changes.all.count;
	bool matters = series == diff->changes.tasks;

	changes_add_series(&diff->changes, series);
	// What an analysis warns of matters only if a verdict rests on its table.
	for (size_t i = first; i < diff->changes.all.count; i++)
		matters |= diff->changes.all.items[i].verdict != CONTEXT;
	if (matters)
		pass_on_warnings(diff, series->spec->name);
	return series->rows.all.count && (series_find_role(series, ROLE_COST) >= 0 ||
					  series_find_meaning(series, MEANS_SAMPLES) >= 0);
}

static void add_change(const struct diff *diff, const struct change *change, struct table *table)
{
	static const char *const verdicts[] = {"regression", "improvement", "noise", "context"};
	const struct comparison *comparison = &diff->comparison;
	const struct estimate *estimate = &change->estimate;
	const struct series_row *row = change->row;
	enum column_type type = change->measure->type;

	TABLE_ADD(
		table, CELL_CSTR(row ? change->series->spec->name : "subject"),
		CELL_TEXT(row ? row->name
			      : comparison->runs[comparison->count - 1].result->subject.name),
		CELL_CSTR(change->measure->name), cell_value(type, estimate->mean[BASE]),
		cell_value(type, estimate->mean[NEW]), cell_value(type, change->delta),
		CELL_REAL(estimate->mean[BASE] > 0 ? estimate->mean[NEW] / estimate->mean[BASE]
						   : NAN),
		cell_value(type, estimate->noise),
		CELL_INT(known_if(!isnan(estimate->noise), fabs(change->delta) <= estimate->noise)),
		CELL_CSTR(verdicts[change->verdict]),
		CELL_TEXT(row && row->family.length ? row->family : STR_UNKNOWN),
		CELL_INT(change->verdict >= WITHIN_NOISE));
}

static void add_changes(const struct diff *diff)
{
	struct table *table = result_add_table(diff->result, &changes_table);

	ARRAY_EACH(change, diff->changes.all)
		if (!change->row || !change->row->word.is_repeated)
			add_change(diff, change, table);
}

// Whether a cost of a task other than its run time is a regression.
static bool is_delayed_more(const struct diff *diff, struct str task)
{
	const struct series *tasks = diff->changes.tasks;
	int run_time = tasks ? series_find_role(tasks, ROLE_COST) : -1;
	struct str pool = names_match(&diff->comparison.names, task, BY_POOL);

	ARRAY_EACH(change, diff->changes.all) {
		if (change->verdict != REGRESSION)
			break;
		if (run_time >= 0 && change->series == tasks &&
		    change->measure != &tasks->measures.items[run_time] &&
		    (str_equal(change->row->task, task) || str_equal(change->row->task, pool)))
			return true;
	}
	return false;
}

// An antagonist is new if it costs ten times what it did, and at least 1% of the trace's duration.
// Who is ahead in a queue is often chance, so its victim must also be worse off in all.
static void add_antagonists(const struct diff *diff)
{
	const struct series *series = find_series(diff, COMPARED_AS_ANTAGONISTS);
	struct table *table = result_add_table(diff->result, &antagonists_table);
	int measure = series ? series_find_role(series, ROLE_TOTAL) : -1;

	if (measure < 0)
		return;
	ARRAY_EACH(row, series->rows.all) {
		struct estimate held = series_estimate(series, row, (size_t)measure);

		if (held.mean[NEW] >= MAX(10 * held.mean[BASE], diff->comparison.window_ns / 100) &&
		    !(held.mean[NEW] - held.mean[BASE] <= held.noise) &&
		    is_delayed_more(diff, row->task))
			TABLE_ADD(table, CELL_TEXT(row->name),
				  cell_value(COL_DURATION, held.mean[BASE]),
				  cell_value(COL_DURATION, held.mean[NEW]));
	}
	table_sort(table, "new_ns", FALLING);
}

static void add_runs(const struct diff *diff)
{
	const struct comparison *comparison = &diff->comparison;
	struct table *table = result_add_table(diff->result, &runs_table);
	struct result *result = diff->result;
	const char *names[2] = {"", ""};
	size_t counts[2] = {0};

	for (size_t i = 0; i < comparison->count; i++) {
		const struct compared_run *run = &comparison->runs[i];
		const struct result_subject *subject = &run->result->subject;

		TABLE_ADD(table, CELL_CSTR(run->side == NEW ? "new" : "base"),
			  CELL_CSTR(run->trace), CELL_INT(run->result->window_ns),
			  CELL_REAL(comparison->scales[i]), CELL_TEXT(subject->name),
			  CELL_INT(known_if(subject->wall_ns > 0, subject->wall_ns)));
		names[run->side] = ++counts[run->side] == 1
					   ? run->trace
					   : arena_format(&result->arena, "the mean of %zu runs",
							  counts[run->side])
						     .data;
	}
	result->heading = arena_format(&result->arena, "From %s to %s", names[BASE], names[NEW]);
}

// The command may be only the client of what got worse, so the worst of the other tasks is named.
static void tell_of_the_rest(const struct diff *diff)
{
	const struct series *own = diff->changes.tasks;
	CLEANUP(series_deinit) struct series tasks = {0};
	struct changes changes = {&diff->machine, &tasks};
	SCOPED_BUFFER struct buffer text = {0};

	buffer_text(&text, "The rest of the machine is left out; --all compares it.");
	if (own) {
		series_init(&tasks, &diff->machine, own->spec->name);
		changes_add_series(&changes, &tasks);
		changes_rank(&changes);
	}
	ARRAY_EACH(change, changes.all) {
		if (change->verdict != REGRESSION || series_find_task(own, change->row->name))
			continue;
		buffer_text(&text, " There, ");
		opening_say_change(change, &text);
		break;
	}
	free(changes.all.items);
	result_remark(diff->result, "%.*s", STR_ARGS(buffer_view(&text)));
}

static void add_sentences(const struct diff *diff, const struct change *wall)
{
	struct result *result = diff->result;
	SCOPED_BUFFER struct buffer text = {0};

	opening_write(&diff->changes, wall, &text);
	buffer_format(&text, " %s",
		      comparison_describe_scale(&diff->comparison, &result->arena).data);
	result->opening = arena_copy(&result->arena, buffer_view(&text));
	if (diff->subject_runs)
		tell_of_the_rest(diff);
	result_remark(
		result,
		diff->comparison.count > 2
			? "Noise is the difference that repeats explain, with 95%% confidence."
			: "To tell a small change from noise, give several runs with --base and "
			  "--new.");
}

static void choose_runs(struct diff *diff, const struct compared_run *runs, size_t count,
			enum scaling scaling)
{
	size_t subjects = 0;

	for (size_t i = 0; i < count; i++)
		subjects += runs[i].result->of_subject != NULL;
	if (subjects == count) {
		diff->subject_runs = xcalloc(count, sizeof(*runs));
		for (size_t i = 0; i < count; i++) {
			diff->subject_runs[i] = runs[i];
			diff->subject_runs[i].result = runs[i].result->of_subject;
		}
		comparison_init(&diff->machine, runs, count, scaling);
		runs = diff->subject_runs;
	}
	comparison_init(&diff->comparison, runs, count, scaling);
}

struct error *diff_compare(const struct compared_run *runs, size_t count, enum scaling scaling,
			   struct result *result)
{
	CLEANUP(diff_deinit) struct diff diff = {.result = result};
	bool in_common = false;

	choose_runs(&diff, runs, count, scaling);
	for (size_t i = 0; i < count; i++)
		warn_of_unshared_tables(&diff, &runs[i]);
	make_series(&diff, runs[0].result);
	diff.changes = (struct changes){&diff.comparison, find_series(&diff, COMPARED_AS_TASKS)};
	ARRAY_EACH(series, diff.series)
		in_common |= compare_series(&diff, series);
	if (!in_common)
		return error_remedy(
			error_create(ERR_NO_ANSWER, "the traces have nothing in common to compare"),
			"`coresift info TRACE` says what each can answer.");
	if (isnan(diff.comparison.window_ns))
		result_warn(
			result,
			"a trace does not tell its duration, so totals are compared as they are");

	struct change wall = changes_add_wall_time(&diff.changes);

	changes_rank(&diff.changes);
	add_changes(&diff);
	add_antagonists(&diff);
	turnover_add(diff.subject_runs ? &diff.machine : &diff.comparison, result);
	add_runs(&diff);
	stack_changes_add(&diff.comparison, result);
	add_sentences(&diff, &wall);
	return NULL;
}
