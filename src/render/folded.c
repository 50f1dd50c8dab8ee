// The table `stacks` as flame graph tools read it: "frame;frame;frame weight" on each line.
#include "base/escape.h"
#include "render/render.h"

static bool has_several_events(const struct table *table, size_t event)
{
	for (size_t row = 1; row < table->row_count; row++)
		if (!str_equal(table_row(table, row)[event].text, table_row(table, 0)[event].text))
			return true;
	return false;
}

// As the root frame, the event keeps the stacks of different events apart.
static void write_line(struct buffer *out, const struct table *table, const union cell *row,
		       bool names_event)
{
	if (names_event) {
		escape_terminal(out, row[table_column(table, "event")].text);
		buffer_char(out, ';');
	}
	escape_terminal(out, row[table_column(table, "stack")].text);
	buffer_char(out, ' ');
	// A comparison has two amounts, as differential flame graph tools expect.
	if (table->spec.chart.baseline) {
		buffer_int(out, row[table_column(table, table->spec.chart.baseline)].number);
		buffer_char(out, ' ');
	}
	buffer_int(out, row[table_column(table, table->spec.chart.values)].number);
	buffer_char(out, '\n');
}

// A streamed table says whether its chart sets events apart. A later trace may bring another.
static void folded_stream_row(struct renderer *renderer, const struct table *table,
			      const union cell *row)
{
	if (strcmp(table->spec.name, "stacks") != 0)
		return;

	struct str event = row[table_column(table, "event")].text;

	if (!renderer->streamed_rows)
		buffer_str(&renderer->scratch, event);
	write_line(renderer->out, table, row,
		   table->spec.chart.apart || !str_equal(event, buffer_view(&renderer->scratch)));
}

static struct error *folded_write(struct renderer *renderer, const struct result *result)
{
	const struct table *table = result_find_table(result, "stacks");

	if (!table || !renderer_shows(renderer, table))
		return error_remedy(
			error_create(ERR_USAGE, "--format folded is for the stacks of a profile"),
			"Use it with `coresift profile`, and without --table.");

	bool names_events = has_several_events(table, table_column(table, "event"));

	for (size_t i = 0; i < renderer_row_limit(renderer, table->row_count, SIZE_MAX); i++)
		write_line(renderer->out, table, table_row(table, i), names_events);
	return NULL;
}

const struct output_format folded_format = {"folded", folded_stream_row, folded_write};
