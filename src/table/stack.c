#include "table/stack.h"

static const struct column trace_column = {"trace", COL_TEXT, ROLE_KEY, 1, .width = 20};

static struct table *stacked_table(struct result *into, const struct table *table, bool streams)
{
	struct table *stacked = result_find_table(into, table->spec.name);

	if (stacked)
		return stacked;

	struct table_spec spec = table->spec;
	SCOPED_FREE struct column *columns = xcalloc(spec.column_count + 1, sizeof(*columns));

	columns[0] = trace_column;
	memcpy(columns + 1, spec.columns, spec.column_count++ * sizeof(*columns));
	spec.columns = columns;
	// The other views have no place for the trace's name.
	if (spec.view != VIEW_GRID && spec.view != VIEW_ON_REQUEST)
		spec.view = VIEW_ROWS;
	return streams ? result_stream_table(into, &spec) : result_add_table(into, &spec);
}

bool result_stack_row(struct result *into, const char *trace, const struct table *table,
		      const union cell *row, bool streams)
{
	enum { MOST_COLUMNS = 64 };
	struct table *stacked = stacked_table(into, table, streams);
	const struct column *columns = stacked->spec.columns;
	union cell cells[MOST_COLUMNS];
	size_t count = MIN(stacked->spec.column_count, MOST_COLUMNS);

	cells[0] = CELL_CSTR(trace);
	// A column that depends on the trace may be missing from this one.
	for (size_t i = 1; i < count; i++) {
		bool in_place = i <= table->spec.column_count &&
				table->spec.columns[i - 1].name == columns[i].name;
		int at =
			in_place ? (int)i - 1 : table_find_column(table, str_from(columns[i].name));

		cells[i] = at >= 0 ? row[at] : cell_null(&columns[i]);
	}
	table_add_row(stacked, cells, count);
	return !stacked->sink_is_full;
}

void result_stack(struct result *into, const char *trace, const struct result *from)
{
	ARRAY_EACH(table, from->tables) {
		stacked_table(into, *table, false);
		for (size_t row = 0; row < (*table)->row_count; row++)
			result_stack_row(into, trace, *table, table_row(*table, row), false);
	}
}
