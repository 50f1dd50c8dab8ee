#include "compare/selection.h"

#include "base/limits.h"

// The state of `selection_init`.
struct scan {
	const struct rule *rule;
	const struct result *result;
	const struct table *table;
	size_t columns[LIMIT_RULE_SELECTORS]; // by selector
};

static struct str why_absent(const struct table_spec *spec, const struct result *result,
			     struct arena *arena)
{
	ARRAY_EACH(refusal, result->refusals)
		if (caveat_concerns(refusal, spec->name))
			return refusal->text;
	return spec->needs ? arena_format(arena, "the table %s needs %s", spec->name, spec->needs)
			   : STR("the trace cannot give this table");
}

static bool has_words(const struct table *table)
{
	for (size_t i = 0; i < table->spec.column_count; i++)
		if (table->spec.columns[i].words)
			return true;
	return false;
}

// Where rows are of several kinds, a detail that all lack may just not apply to those kinds.
static bool is_never_told(const struct table *table, size_t index)
{
	const struct column *column = &table->spec.columns[index];

	for (size_t row = 0; row < table->row_count; row++)
		if (!cell_is_null(column, table_row(table, row)[index]))
			return false;
	return table->row_count && (column_is_total(column) || !has_words(table));
}

static struct str bind_selectors(struct scan *scan, struct arena *arena)
{
	for (size_t i = 0; i < scan->rule->selectors.count; i++) {
		const char *name = scan->rule->selectors.items[i].column->name;
		int index = table_find_column(scan->table, str_from(name));

		if (index < 0)
			return arena_format(arena, "with these options, %s has no column %s",
					    scan->table->spec.name, name);
		if (is_never_told(scan->table, (size_t)index))
			return arena_format(arena, "the trace does not tell %s", name);
		scan->columns[i] = (size_t)index;
	}
	return STR_UNKNOWN;
}

static bool chooses_word(const struct scan *scan, const struct column *column, struct word word)
{
	ARRAY_EACH(selector, scan->rule->selectors)
		if (selector->column == column && !selector_accepts(selector, str_from(word.text)))
			return false;
	return true;
}

// A rule that asks for some words needs each of them examined. One that does not speaks of
// whatever was, so it needs just one.
static struct doubt doubt_of_words(const struct scan *scan, const struct column *column)
{
	struct doubt doubt = {0};
	bool asks = false, any_examined = false;

	ARRAY_EACH(selector, scan->rule->selectors)
		asks |= selector->column == column && selector->passing == EQUAL;
	for (size_t i = 0; column->words(i).text; i++) {
		struct word word = column->words(i);

		if (!chooses_word(scan, column, word))
			continue;
		if (!(word.needs & scan->result->lacks))
			any_examined = true;
		else if (!doubt.word)
			doubt = (struct doubt){.lacks = word.needs & scan->result->lacks,
					       .word = word.text};
	}
	return asks || !any_examined ? doubt : (struct doubt){0};
}

static struct doubt doubt_of_examination(const struct scan *scan)
{
	const struct table_spec *spec = scan->rule->table;
	struct doubt doubt = {0};

	for (size_t i = 0; i < spec->column_count && !doubt.word; i++)
		if (spec->columns[i].words)
			doubt = doubt_of_words(scan, &spec->columns[i]);
	return doubt;
}

// The tasks of the trace whose names a rule asks for, whether or not they have rows.
struct named_tasks {
	bool are_known; // the rule does ask for names, and the result lists its tasks
	size_t count;
	int64_t unknown_ns;
};

static struct named_tasks find_named_tasks(const struct scan *scan)
{
	const struct result *result = scan->result;
	struct named_tasks named = {0};

	ARRAY_EACH(selector, scan->rule->selectors)
		named.are_known |=
			selector->column->meaning == MEANS_TASK && result->tasks.is_wanted;
	if (!named.are_known)
		return named;
	ARRAY_EACH(task, result->tasks.all) {
		bool chosen = true;

		ARRAY_EACH(selector, scan->rule->selectors)
			chosen &= selector->column->meaning != MEANS_TASK ||
				  selector_accepts(selector, task->name);
		named.count += chosen;
		accumulate(&named.unknown_ns,
			   chosen && result->health.verdict != HEALTH_WHOLE ? task->unknown_ns : 0);
	}
	return named;
}

// `is_named` tells whether the row has the names that the rule asks for, whatever else it has.
static enum answer choose_row(const struct scan *scan, size_t row, struct doubt *doubt,
			      bool *is_named)
{
	enum answer answer = YES;

	*is_named = true;
	for (size_t i = 0; i < scan->rule->selectors.count; i++) {
		const struct selector *selector = &scan->rule->selectors.items[i];
		const struct column *column = selector->column;
		enum answer own = selector_chooses(selector, scan->result, scan->table, row,
						   scan->columns[i], doubt);

		answer = MIN(answer, own);
		if (own == NO && !column->words && column->meaning != MEANS_CULPRIT &&
		    (column_is_text(column) || column->type == COL_ID))
			*is_named = false;
	}
	return answer;
}

static struct bounds read_row(const struct scan *scan, size_t row, int column)
{
	if (scan->rule->form == RULE_COUNT)
		return bounds_exact(1);
	return column < 0 ? bounds_exact(NAN)
			  : bounds_of_cell(scan->result, scan->table, row, (size_t)column);
}

struct row_sum {
	struct bounds bounds;
	amount stated; // also of the rows that may or may not be chosen
	bool any_named;
};

static struct row_sum read_rows(const struct scan *scan, struct selection *selection)
{
	int column = table_find_column(scan->table, str_from(scan->rule->column->name));
	struct row_sum sum = {.any_named = !scan->table->row_count && has_words(scan->table)};

	for (size_t row = 0; row < scan->table->row_count; row++) {
		struct doubt doubt = {0};
		bool is_named;
		enum answer answer = choose_row(scan, row, &doubt, &is_named);

		sum.any_named |= is_named;
		if (answer == NO)
			continue;

		struct bounds bounds = read_row(scan, row, column);

		if (scan->rule->form == RULE_EACH_ROW)
			ARRAY_PUSH(selection->readings, (struct reading){bounds, row});
		sum.stated += bounds.value;
		bounds_add(&sum.bounds,
			   answer == YES ? bounds
					 : (struct bounds){.high = bounds.high, .doubt = doubt});
	}
	return sum;
}

// Holes may hide whole rows. A time can grow by no more than their length, once for all its rows.
static void allow_for_lost_rows(const struct scan *scan, struct doubt lost, struct row_sum *sum)
{
	bool is_timed = lost.unknown_ns && scan->rule->column->type == COL_DURATION;

	if (!doubt_exists(lost) || isinf(sum->bounds.high))
		return;
	// Where each row has its own account of the holes, no row is lost in them.
	if (scan->rule->form == RULE_SUM && lost.unknown_ns &&
	    table_find_meaning(scan->table, MEANS_UNKNOWN_TIME) >= 0)
		return;
	sum->bounds.high = is_timed ? sum->stated + lost.unknown_ns : INFINITY;
	sum->bounds.doubt = lost;
}

// Whether the holes have room for a row of any kind that the rule chooses.
static bool can_hide_chosen_kind(const struct scan *scan, int64_t unknown_ns)
{
	int index = table_find_column(scan->table, STR("kind"));
	const struct column *column = index < 0 ? NULL : &scan->rule->table->columns[index];

	if (!scan->table->spec.least_row_ns || !column)
		return true;
	for (size_t i = 0; column->words(i).text; i++)
		if (chooses_word(scan, column, column->words(i)) &&
		    holes_can_hide_word(scan->result, column->words(i), unknown_ns))
			return true;
	return false;
}

// A task that is not seen at all may be in any hole.
static struct doubt doubt_of_lost_rows(const struct scan *scan, struct named_tasks named)
{
	const struct result *result = scan->result;
	struct doubt lost = doubt_of_rows(
		result, scan->table, named.count ? named.unknown_ns : unknown_in_trace(result));

	if (lost.has_holes && lost.unknown_ns) {
		lost.has_holes = can_hide_chosen_kind(scan, lost.unknown_ns);
		lost.is_of_all_tasks = !named.are_known && result->tasks.all.count > 1;
	}
	return lost;
}

static void read_table(const struct scan *scan, struct selection *selection, struct arena *arena)
{
	struct row_sum sum = read_rows(scan, selection);
	struct doubt unexamined = doubt_of_examination(scan);

	if (scan->rule->form == RULE_EACH_ROW) {
		selection->doubt = unexamined;
		if (!selection->readings.count)
			selection->failure = unexamined.word ? doubt_describe(unexamined, arena)
							     : STR("no row matches");
		return;
	}

	struct named_tasks named = find_named_tasks(scan);

	selection->names_no_task = named.are_known && !named.count &&
				   scan->table->spec.comparison != COMPARED_AS_TASKS;
	if (scan->rule->form == RULE_SUM && !(named.are_known ? named.count > 0 : sum.any_named))
		selection->failure = STR("no row matches");
	if (unexamined.word)
		bounds_add(&sum.bounds, (struct bounds){.high = INFINITY, .doubt = unexamined});
	allow_for_lost_rows(scan, doubt_of_lost_rows(scan, named), &sum);
	ARRAY_PUSH(selection->readings, (struct reading){sum.bounds});
}

void selection_init(struct selection *selection, const struct rule *rule,
		    const struct result *result, struct arena *arena)
{
	struct scan scan = {.rule = rule,
			    .result = result,
			    .table = result_find_table(result, rule->table->name)};

	*selection = (struct selection){.table = scan.table};
	if (!scan.table)
		selection->failure = why_absent(rule->table, result, arena);
	else if (result->is_of_nothing)
		selection->failure = STR("the filters leave nothing of the trace");
	else
		selection->failure = bind_selectors(&scan, arena);
	if (scan.table && !selection->failure.data)
		read_table(&scan, selection, arena);
}

void selection_deinit(struct selection *selection)
{
	free(selection->readings.items);
}
