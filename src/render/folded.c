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

static struct error *folded_write(struct renderer *renderer, const struct result *result)
{
	const struct table *table = result_find_table(result, "stacks");

	if (!table || !renderer_shows(renderer, table))
		return error_remedy(
			error_create(ERR_USAGE, "--format folded is for the stacks of a profile"),
			"Use it with `coresift profile`, and without --table.");

	size_t event = table_column(table, "event"), stack = table_column(table, "stack");
	size_t weight = table_column(table, "weight");
	bool names_events = has_several_events(table, event);

	for (size_t i = 0; i < renderer_row_limit(renderer, table->row_count, SIZE_MAX); i++) {
		const union cell *row = table_row(table, i);

		// As the root frame, the event keeps the stacks of different events apart.
		if (names_events) {
			escape_terminal(renderer->out, row[event].text);
			buffer_char(renderer->out, ';');
		}
		escape_terminal(renderer->out, row[stack].text);
		buffer_char(renderer->out, ' ');
		buffer_int(renderer->out, row[weight].number);
		buffer_char(renderer->out, '\n');
	}
	return NULL;
}

const struct output_format folded_format = {"folded", NULL, folded_write};
