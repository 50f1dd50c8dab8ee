// The page of text: a heading, each table in its view, remarks, and what to run next.
#include "base/escape.h"
#include "render/text/terminal.h"

static void write_styled_line(const struct renderer *renderer, enum style style, struct str text)
{
	terminal_style(renderer, style);
	escape_terminal(renderer->out, text);
	terminal_style(renderer, STYLE_PLAIN);
	buffer_char(renderer->out, '\n');
}

static bool is_shown(const struct renderer *renderer, const struct table *table)
{
	if (!renderer_shows(renderer, table) || (table->sink && renderer->streamed_rows))
		return false;
	return renderer->how.table || (table->spec.view != VIEW_ON_REQUEST &&
				       (table->row_count || table->spec.when_empty));
}

static void write_table(const struct renderer *renderer, const struct table *table)
{
	const struct table_spec *spec = &table->spec;

	buffer_char(renderer->out, '\n');
	if (spec->title)
		write_styled_line(renderer, STYLE_BOLD, str_from(spec->title));
	if (!table->row_count)
		terminal_wrap(renderer->out,
			      str_from(spec->when_empty ? spec->when_empty : "None."), 0, 0,
			      renderer->how.width);
	else if (spec->view == VIEW_RECORD && table->row_count == 1)
		view_record(renderer, table);
	else if (spec->view == VIEW_PROSE)
		view_prose(renderer, table);
	else if (spec->view == VIEW_TIMELINE)
		view_timeline(renderer, table);
	else if (spec->view == VIEW_HISTOGRAM && !renderer->how.sorted_by)
		view_histogram(renderer, table);
	else if (spec->view == VIEW_TREE)
		view_tree(renderer, table);
	else if (spec->view == VIEW_GRID)
		view_grid(renderer, table);
	else
		view_rows(renderer, table);
}

static void write_with_aside(const struct renderer *renderer, const struct table *table)
{
	enum { ROWS_ASIDE = 5 };
	SCOPED(table) struct table *rest = table_create(&table->spec);
	SCOPED(table) struct table *aside = table_create(&table->spec);
	size_t column = table_column(table, table->spec.aside.column);
	struct renderer brief = *renderer;

	for (size_t row = 0; row < table->row_count; row++)
		table_add_row(table_row(table, row)[column].number == 1 ? aside : rest,
			      table_row(table, row), table->spec.column_count);
	if (rest->row_count || !aside->row_count)
		write_table(renderer, rest);
	if (!aside->row_count || (rest->row_count && !table->spec.aside.title))
		return;
	if (table->spec.aside.title)
		aside->spec.title = table->spec.aside.title;
	if (brief.how.top == UNKNOWN && rest->row_count)
		brief.how.top = ROWS_ASIDE;
	write_table(&brief, aside);
}

static void write_ending(const struct renderer *renderer, const struct result *result)
{
	if (result->remarks.count || result->next_command.length)
		buffer_char(renderer->out, '\n');
	ARRAY_EACH(remark, result->remarks)
		terminal_wrap(renderer->out, *remark, 0, 0, renderer->how.width);
	if (!result->next_command.length)
		return;
	terminal_style(renderer, STYLE_DIM);
	escape_terminal(renderer->out, result->next_purpose);
	buffer_char(renderer->out, ':');
	terminal_style(renderer, STYLE_PLAIN);
	buffer_text(renderer->out, "\n  ");
	write_styled_line(renderer, STYLE_ACCENT, result->next_command);
}

static struct error *text_write(struct renderer *renderer, const struct result *result)
{
	if (result->heading.length && !renderer->streamed_rows)
		write_styled_line(renderer, STYLE_PLAIN, result->heading);
	if (result->opening.length && !renderer->how.table)
		terminal_wrap(renderer->out, result->opening, 0, 0, prose_width(renderer));
	ARRAY_EACH(table, result->tables)
		if (is_shown(renderer, *table))
			((*table)->spec.aside.column && !renderer->how.sorted_by
				 ? write_with_aside
				 : write_table)(renderer, *table);
	if (!renderer->how.table)
		write_ending(renderer, result);
	return NULL;
}

const struct output_format text_format = {"text", view_streamed_row, text_write};
