#include "report/cause_sums.h"

static const struct column columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID},
	{"pid", COL_ID},
	{"name", COL_TEXT},
	{"cgroup", COL_TEXT},
	{"cause", COL_TEXT, .origin = TEXT_PUBLIC},
	{"duration_ns", COL_DURATION},
};
enum { KEYS = COUNT_OF(columns) - 1 };

static bool has_keys(const union cell *row, const union cell *keys)
{
	for (size_t i = 0; i < KEYS; i++)
		if (column_is_text(&columns[i]) ? !str_equal(row[i].text, keys[i].text)
						: row[i].number != keys[i].number)
			return false;
	return true;
}

// The rows of one owner and cause come together.
static void add_sums(const struct table *from, struct result *result)
{
	struct table *sums = result_add_table(
		result,
		&(struct table_spec){
			.name = arena_format(&result->arena, "%s_sums", from->spec.name).data,
			.title = from->spec.title,
			TABLE_COLUMNS(columns),
			.comparison = from->spec.comparison});
	int places[COUNT_OF(columns)];

	for (size_t i = 0; i < COUNT_OF(columns); i++)
		places[i] = table_find_column(from, str_from(columns[i].name));
	for (size_t row = 0; row < from->row_count; row++) {
		union cell cells[COUNT_OF(columns)];
		union cell *last = sums->row_count ? table_row(sums, sums->row_count - 1) : NULL;

		for (size_t i = 0; i < COUNT_OF(columns); i++)
			cells[i] = places[i] < 0 ? cell_null(&columns[i])
						 : table_row(from, row)[places[i]];
		if (last && has_keys(last, cells))
			accumulate(&last[KEYS].number, cells[KEYS].number);
		else
			table_add_row(sums, cells, COUNT_OF(columns));
	}
}

void page_add_cause_sums(struct result *result)
{
	for (size_t i = 0, count = result->tables.count; i < count; i++)
		if (result->tables.items[i]->spec.comparison == COMPARED_AS_CAUSES)
			add_sums(result->tables.items[i], result);
}
