#include "table/table.h"

#include <assert.h>

#include "base/key_sort.h"
#include "base/suggest.h"

struct table *table_create(const struct table_spec *spec)
{
	struct table *table = NEW(struct table);
	size_t size = spec->column_count * sizeof(struct column);

	table->spec = *spec;
	table->spec.columns = memcpy(arena_alloc(&table->arena, size), spec->columns, size);
	return table;
}

void table_destroy(struct table *table)
{
	if (!table)
		return;
	free(table->cells.items);
	arena_deinit(&table->arena);
	free(table);
}

void table_add_row(struct table *table, const union cell *row, size_t count)
{
	assert(count == table->spec.column_count);
	if (table->sink) {
		table->sink_is_full =
			table->sink_is_full || !table->sink->put(table->sink, table, row);
		return;
	}
	if (table_is_full(table)) {
		table->rows_left_out++;
		return;
	}
	ARRAY_RESERVE(table->cells, table->cells.count + count);

	union cell *cells =
		memcpy(table->cells.items + table->cells.count, row, count * sizeof(*row));

	for (size_t i = 0; i < count; i++) {
		if (!column_is_text(&table->spec.columns[i]) || !row[i].text.data)
			continue;

		struct str above = table->row_count ? (cells - count)[i].text : STR_UNKNOWN;

		cells[i].text = above.data && str_equal(above, row[i].text)
					? above
					: arena_copy(&table->arena, row[i].text);
	}
	table->cells.count += count;
	table->row_count++;
}

const struct column columns_by_type[] = {
	{"", COL_ID},   {"", COL_COUNT}, {"", COL_DURATION}, {"", COL_TIME},
	{"", COL_BOOL}, {"", COL_SHARE}, {"", COL_REAL},
};

union cell cell_value(enum column_type type, double amount)
{
	if (column_is_real(&columns_by_type[type]))
		return cell_typed(type, CELL_REAL(amount));
	return cell_typed(type, CELL_INT(fabs(amount) < 9e18 ? llround(amount) : UNKNOWN));
}

union cell cell_null(const struct column *column)
{
	if (column_is_text(column))
		return CELL_TEXT(STR_UNKNOWN);
	return cell_value(column_is_real(column) ? COL_REAL : COL_COUNT, NAN);
}

double cell_to_real(const struct column *column, union cell cell)
{
	if (cell_is_null(column, cell))
		return NAN;
	return column_is_real(column_of_cell(column, cell)) ? cell.real : (double)cell.number;
}

int cell_compare(const struct column *column, union cell a, union cell b)
{
	if (column->type == COL_VALUE)
		return COMPARE(cell_to_real(column, a), cell_to_real(column, b));
	if (column_is_text(column))
		return str_compare(a.text, b.text);
	return column_is_real(column) ? COMPARE(a.real, b.real) : COMPARE(a.number, b.number);
}

int table_find_column(const struct table *table, struct str name)
{
	int found = -1;

	for (size_t i = 0; i < table->spec.column_count; i++) {
		struct str own = str_from(table->spec.columns[i].name);

		if (str_equal(own, name))
			return (int)i;
		if (str_ends(own, "_ns") && str_equal(str_head(own, own.length - 3), name))
			found = (int)i;
	}
	return found;
}

size_t table_column(const struct table *table, const char *name)
{
	int index = table_find_column(table, str_from(name));

	assert(index >= 0);
	return (size_t)index;
}

struct error *table_unknown_column(const struct table *table, struct str name)
{
	SCOPED_FREE char *what = xformat("%s column", table->spec.name);
	struct suggestion guess = {.typed = name};

	for (size_t i = 0; i < table->spec.column_count; i++)
		suggestion_offer(&guess, table->spec.columns[i].name);
	return suggestion_error(&guess, what);
}

int table_find_meaning(const struct table *table, enum column_meaning meaning)
{
	for (size_t i = 0; i < table->spec.column_count; i++)
		if (table->spec.columns[i].meaning == meaning)
			return (int)i;
	return -1;
}

static int64_t row_id(const struct table *table, size_t row, struct str name)
{
	int index = table_find_column(table, name);

	return index < 0 ? UNKNOWN : table_row(table, row)[index].number;
}

int64_t table_row_tid(const struct table *table, size_t row)
{
	return row_id(table, row, STR("tid"));
}

int64_t table_row_task_id(const struct table *table, size_t row)
{
	return row_id(table, row, STR("task_id"));
}

int64_t table_row_pid(const struct table *table, size_t row)
{
	return row_id(table, row, STR("pid"));
}

struct sorting {
	const struct table *table;
	size_t column;
	int direction;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sort_key *a = left, *b = right;
	const struct sorting *by = context;
	const struct column *column = &by->table->spec.columns[by->column];
	union cell first = table_row(by->table, a->index)[by->column];
	union cell second = table_row(by->table, b->index)[by->column];
	bool a_null = cell_is_null(column, first), b_null = cell_is_null(column, second);
	int order = a_null || b_null ? a_null - b_null
				     : by->direction * cell_compare(column, first, second);

	return order ? order : COMPARE(a->index, b->index);
}

void table_sort(struct table *table, const char *name, enum sort_order order)
{
	struct sorting by = {table, table_column(table, name), order == RISING ? 1 : -1};
	const struct column *column = &table->spec.columns[by.column];
	SCOPED_FREE struct sort_key *keys = xcalloc(table->row_count, sizeof(*keys));

	for (size_t row = 0; row < table->row_count; row++) {
		int64_t number = table_row(table, row)[by.column].number;

		// UNKNOWN is the least number, and the subtraction makes it the greatest.
		keys[row] = (struct sort_key){
			order == RISING ? key_rising(number) - 1 : key_falling(number), row};
	}
	if (column->type == COL_VALUE || column_is_text(column) || column_is_real(column))
		qsort_r(keys, table->row_count, sizeof(*keys), compare_rows, &by);
	else
		sort_keys(keys, table->row_count);
	arrange_items(table->cells.items, table->spec.column_count * sizeof(union cell), keys,
		      table->row_count);
}

void table_remove_column(struct table *table, const char *name)
{
	size_t index = table_column(table, name), width = table->spec.column_count, kept = 0;
	struct column *columns = (struct column *)table->spec.columns;

	for (size_t row = 0; row < table->row_count; row++)
		for (size_t i = 0; i < width; i++)
			if (i != index)
				table->cells.items[kept++] = table->cells.items[row * width + i];
	table->cells.count = kept;
	memmove(columns + index, columns + index + 1, (width - index - 1) * sizeof(*columns));
	table->spec.column_count--;
}

void table_show_column(struct table *table, const char *shown, const char *hidden)
{
	struct column *columns = (struct column *)table->spec.columns; // the table's own

	if (shown)
		columns[table_column(table, shown)].rank = 1;
	if (hidden)
		columns[table_column(table, hidden)].rank = 0;
}
