#include "render/json.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "render/render.h"

void json_write_cell(struct buffer *out, const struct column *column, union cell cell)
{
	column = column_of_cell(column, cell);
	if (cell_is_null(column, cell))
		buffer_text(out, "null");
	else if (column->type == COL_TEXT)
		escape_json(out, cell.text);
	else if (column->type == COL_JSON)
		buffer_str(out, cell.text);
	else if (column->type == COL_BOOL)
		buffer_text(out, cell.number ? "true" : "false");
	else if (column_is_real(column))
		buffer_real(out, cell.real);
	else
		buffer_int(out, cell.number);
}

void json_write_row(struct buffer *out, const struct table *table, const union cell *row)
{
	for (size_t i = 0; i < table->spec.column_count; i++) {
		struct str name = str_from(table->spec.columns[i].name);
		char *at = buffer_reserve(out, name.length + sizeof(", \"\": "));

		at = i ? ascii_put(at, STR(", \"")) : ascii_put(at, STR("{\""));
		buffer_advance_to(out, ascii_put(ascii_put(at, name), STR("\": ")));
		json_write_cell(out, &table->spec.columns[i], row[i]);
	}
	buffer_char(out, '}');
}

static void open_table(struct buffer *out, const struct table *table, bool first)
{
	buffer_format(out, "%s\n  \"%s\": [", first ? "{" : ",", table->spec.name);
}

static void add_row(struct buffer *out, const struct table *table, const union cell *row,
		    bool first)
{
	buffer_str(out, first ? STR("\n    ") : STR(",\n    "));
	json_write_row(out, table, row);
}

static void json_stream_row(struct renderer *renderer, const struct table *table,
			    const union cell *row)
{
	if (!renderer->streamed_rows)
		open_table(renderer->out, table, true);
	add_row(renderer->out, table, row, !renderer->streamed_rows);
}

static struct error *json_write(struct renderer *renderer, const struct result *result)
{
	struct buffer *out = renderer->out;
	bool first = !renderer->streamed_rows;

	if (renderer->streamed_rows)
		buffer_text(out, "\n  ]");
	ARRAY_EACH(each, result->tables) {
		const struct table *table = *each;
		size_t rows = renderer_row_limit(renderer, table->row_count, SIZE_MAX);

		if (!renderer_shows(renderer, table) || (table->sink && renderer->streamed_rows))
			continue;
		open_table(out, table, first);
		for (size_t row = 0; row < rows; row++)
			add_row(out, table, table_row(table, row), row == 0);
		buffer_text(out, rows ? "\n  ]" : "]");
		first = false;
	}
	buffer_text(out, first ? "{}\n" : "\n}\n");
	return NULL;
}

const struct output_format json_format = {"json", json_stream_row, json_write};
