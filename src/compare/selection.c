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

// A rule that asks for some words needs each of them examined. One that does not speaks of
// whatever was, so it needs just one.
static struct doubt doubt_of_words(const struct scan *scan, const struct column *column)
{
	struct doubt doubt = {0};
	bool asks = false, any_examined = false;

	for (size_t i = 0; column->words(i).text; i++) {
		struct word word = column->words(i);
		bool chosen = true;

		ARRAY_EACH(selector, scan->rule->selectors) {
			if (selector->column != column)
				continue;
			chosen &= selector_accepts(selector, str_from(word.text));
			asks |= selector->passing == EQUAL;
		}
		if (!chosen)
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

// Returns whether any row has the names that the rule asks for.
static bool read_rows(const struct scan *scan, struct selection *selection, struct bounds *sum)
{
	int column = table_find_column(scan->table, str_from(scan->rule->column->name));
	bool any_named = !scan->table->row_count && has_words(scan->table);

	for (size_t row = 0; row < scan->table->row_count; row++) {
		struct doubt doubt = {0};
		bool is_named;
		enum answer answer = choose_row(scan, row, &doubt, &is_named);

		any_named |= is_named;
		if (answer == NO)
			continue;

		struct bounds bounds = read_row(scan, row, column);

		if (scan->rule->form == RULE_EACH_ROW)
			ARRAY_PUSH(selection->readings, (struct reading){bounds, row});
		else if (answer == MAYBE)
			bounds_add(sum, (struct bounds){.high = bounds.high, .doubt = doubt});
		else
			bounds_add(sum, bounds);
	}
	return any_named;
}

static void read_table(const struct scan *scan, struct selection *selection, struct arena *arena)
{
	const struct rule *rule = scan->rule;
	struct bounds sum = bounds_exact(0);
	bool any_named = read_rows(scan, selection, &sum);
	struct doubt unexamined = doubt_of_examination(scan),
		     lost = doubt_of_rows(scan->result, scan->table);

	if (rule->form == RULE_EACH_ROW) {
		selection->doubt = unexamined;
		if (!selection->readings.count)
			selection->failure = unexamined.word ? doubt_describe(unexamined, arena)
							     : STR("no row matches");
		return;
	}
	if (rule->form == RULE_SUM && !any_named)
		selection->failure = STR("no row matches");
	if (unexamined.word)
		bounds_add(&sum, (struct bounds){.high = INFINITY, .doubt = unexamined});
	// The rows of a sum have their own share of the holes.
	else if (doubt_exists(lost) && (rule->form == RULE_COUNT || sum.high == 0))
		sum = (struct bounds){.value = sum.value,
				      .low = sum.low,
				      .doubt = lost,
				      .high = lost.unknown_ns && rule->column->type == COL_DURATION
						      ? (amount)lost.unknown_ns
						      : INFINITY};
	ARRAY_PUSH(selection->readings, (struct reading){sum});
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
	if (!selection->failure.data)
		read_table(&scan, selection, arena);
}

void selection_deinit(struct selection *selection)
{
	free(selection->readings.items);
}
