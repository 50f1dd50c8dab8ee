// A table of sentences as paragraphs.
#include "base/escape.h"
#include "render/text/terminal.h"

// A command stays on one line, so that it can be copied.
static void write_command(const struct renderer *renderer, struct str command, size_t indent)
{
	if (!command.length)
		return;
	buffer_repeat(renderer->out, " ", indent);
	terminal_style(renderer, STYLE_ACCENT);
	escape_terminal(renderer->out, command);
	terminal_style(renderer, STYLE_PLAIN);
	buffer_char(renderer->out, '\n');
}

void view_prose(const struct renderer *renderer, const struct table *table)
{
	size_t rows = renderer_row_limit(renderer, table->row_count, TEXT_ROWS);
	bool numbered = table_find_column(table, STR("command")) >= 0;
	SCOPED_FREE char *widest = xformat("%zu. ", rows);
	size_t indent = numbered ? strlen(widest) : 0;

	for (size_t row = 0; row < rows; row++) {
		if (row)
			buffer_char(renderer->out, '\n');
		if (numbered)
			buffer_format(renderer->out, "%*zu. ", (int)indent - 2, row + 1);
		terminal_wrap(renderer->out, table_cell(table, row, "text").text, indent, indent,
			      prose_width(renderer));
		if (numbered)
			write_command(renderer, table_cell(table, row, "command").text, indent);
	}
	terminal_more(renderer, table->row_count - rows, table->row_count, "row");
}
