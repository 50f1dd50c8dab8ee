// A table of sentences as paragraphs.
#include "base/escape.h"
#include "base/intern.h"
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

// Unknown if the table has no such column.
static struct str text_at(const struct table *table, size_t row, const char *column)
{
	int index = table_find_column(table, str_from(column));

	return index < 0 ? STR_UNKNOWN : table_row(table, row)[index].text;
}

// The first row of a kind stands for the symptoms of that kind.
static void list_symptoms(const struct table *table, size_t row, struct buffer *list)
{
	struct str kind = text_at(table, row, "kind");
	CLEANUP(intern_deinit) struct intern seen = {0};

	for (size_t other = 0; kind.data && other < table->row_count; other++) {
		struct str own = text_at(table, other, "kind");
		size_t known = seen.texts.count;

		if (other < row && str_equal(own, kind))
			return;
		if (str_equal(text_at(table, other, "symptom_of"), kind) &&
		    intern_id(&seen, own) == known)
			buffer_format(list, "%s%.*s",
				      known ? ", " : "Its symptoms: ", STR_ARGS(own));
	}
	buffer_text(list, list->length ? "." : "");
}

static void write_line(const struct renderer *renderer, struct buffer *line, size_t indent)
{
	if (line->length) {
		buffer_repeat(renderer->out, " ", indent);
		terminal_wrap(renderer->out, buffer_view(line), indent, indent,
			      prose_width(renderer));
	}
	line->length = 0;
}

static void write_paragraph(const struct renderer *renderer, const struct table *table, size_t row,
			    size_t indent)
{
	SCOPED_BUFFER struct buffer line = {0};

	buffer_str(&line, text_at(table, row, "text"));
	if (str_is(text_at(table, row, "certainty"), "inferred"))
		buffer_text(&line, " (Inferred.)");
	terminal_wrap(renderer->out, buffer_view(&line), indent, indent, prose_width(renderer));
	line.length = 0;
	if (text_at(table, row, "remedy").length)
		buffer_format(&line, "Remedy: %.*s", STR_ARGS(text_at(table, row, "remedy")));
	write_line(renderer, &line, indent);
	list_symptoms(table, row, &line);
	write_line(renderer, &line, indent);
	write_command(renderer, text_at(table, row, "command"), indent);
}

// Symptoms are folded into their cause, unless the user has asked for this very table.
void view_prose(const struct renderer *renderer, const struct table *table)
{
	ARRAY(size_t) shown = {0};

	for (size_t row = 0; row < table->row_count; row++)
		if (renderer->how.table || !text_at(table, row, "symptom_of").data)
			ARRAY_PUSH(shown, row);

	size_t rows = renderer_row_limit(renderer, shown.count, TEXT_ROWS);
	bool numbered = table_find_column(table, STR("command")) >= 0;
	SCOPED_FREE char *widest = xformat("%zu. ", rows);
	size_t indent = numbered ? strlen(widest) : 0;

	for (size_t i = 0; i < MIN(rows, shown.count); i++) {
		if (i)
			buffer_char(renderer->out, '\n');
		if (numbered)
			buffer_format(renderer->out, "%*zu. ", (int)indent - 2, i + 1);
		write_paragraph(renderer, table, shown.items[i], indent);
	}
	terminal_more(renderer, shown.count - rows, shown.count, "row");
	free(shown.items);
}
