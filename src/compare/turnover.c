#include "compare/turnover.h"

static const struct column turnover_columns[] = {
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"change", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"run_ns", COL_DURATION, ROLE_TOTAL, 1, "run"},
};
const struct table_spec turnover_table = {"turnover", "Tasks that came or went",
					  TABLE_COLUMNS(turnover_columns)};

static const struct table *find_tasks(const struct result *result)
{
	ARRAY_EACH(table, result->tables)
		if ((*table)->spec.comparison == COMPARED_AS_TASKS)
			return *table;
	return NULL;
}

static size_t first_cost(const struct table *tasks)
{
	size_t column = 0;

	while (tasks->spec.columns[column].role != ROLE_COST)
		column++;
	return column;
}

struct one_sided {
	enum side side;
	double total;
};

static void add_rows(const struct comparison *comparison, struct table *table)
{
	const struct compared_run *runs = comparison->runs;
	CLEANUP(intern_deinit) struct intern listed = {0};
	ARRAY(struct one_sided) tasks = {0};
	double runs_on_side[2] = {0};

	for (size_t run = 0; run < comparison->count; run++) {
		const struct table *source = find_tasks(runs[run].result);
		size_t cost = first_cost(source);
		int name = table_find_meaning(source, MEANS_TASK);

		runs_on_side[runs[run].side]++;
		for (size_t row = 0; row < source->row_count; row++) {
			const union cell *cells = table_row(source, row);

			if (!names_came_or_went(&comparison->names, cells[name].text))
				continue;

			struct one_sided *task =
				&ARRAY_AT(tasks, intern_id(&listed, cells[name].text));

			task->side = runs[run].side;
			task->total += cell_to_real(&source->spec.columns[cost], cells[cost]) *
				       comparison->scales[run];
		}
	}
	ARRAY_EACH(task, tasks)
		TABLE_ADD(table, CELL_TEXT(intern_text(&listed, (uint32_t)(task - tasks.items))),
			  CELL_CSTR(task->side == NEW ? "came" : "went"),
			  cell_value(COL_DURATION, task->total / runs_on_side[task->side]));
	free(tasks.items);
}

void turnover_add(const struct comparison *comparison, struct result *result)
{
	struct table *table = result_add_table(result, &turnover_table);

	for (size_t run = 0; run < comparison->count; run++)
		if (!find_tasks(comparison->runs[run].result))
			return;
	add_rows(comparison, table);
	table_sort(table, "run_ns", FALLING);
}
