// A table whose column `depth` makes it a list of trees. --top counts their roots.
#include "render/text/terminal.h"

enum { TEXT_ROOTS = 5 };

void view_tree(const struct renderer *renderer, const struct table *table)
{
	SCOPED(table) struct table *shown = table_create(&table->spec);
	size_t depth = table_column(table, "depth"), roots = 0, seen = 0;
	struct renderer whole = *renderer;

	for (size_t row = 0; row < table->row_count; row++)
		roots += !table_row(table, row)[depth].number;

	size_t limit = renderer_row_limit(renderer, roots, TEXT_ROOTS);

	for (size_t row = 0; row < table->row_count; row++) {
		seen += !table_row(table, row)[depth].number;
		if (seen <= limit)
			table_add_row(shown, table_row(table, row), table->spec.column_count);
	}
	whole.how.top = (int64_t)shown->row_count;
	view_rows(&whole, shown);
	terminal_more(renderer, roots - limit, roots, "tree");
}
