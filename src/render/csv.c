#include "base/escape.h"
#include "render/render.h"

static void write_header(struct buffer *out, const struct table *table)
{
	for (size_t i = 0; i < table->spec.column_count; i++) {
		buffer_text(out, i ? "," : "");
		escape_csv(out, str_from(table->spec.columns[i].name));
	}
	buffer_text(out, "\r\n");
}

static void write_row(struct buffer *out, const struct table *table, const union cell *row)
{
	for (size_t i = 0; i < table->spec.column_count; i++) {
		const struct column *column = column_of_cell(&table->spec.columns[i], row[i]);

		if (i)
			buffer_char(out, ',');
		if (cell_is_null(column, row[i]))
			continue;
		if (column_is_text(column))
			escape_csv(out, row[i].text);
		else if (column->type == COL_BOOL)
			buffer_text(out, row[i].number ? "true" : "false");
		else if (column_is_real(column))
			buffer_real(out, row[i].real);
		else
			buffer_int(out, row[i].number);
	}
	buffer_text(out, "\r\n");
}

static void csv_stream_row(struct renderer *renderer, const struct table *table,
			   const union cell *row)
{
	if (!renderer->streamed_rows)
		write_header(renderer->out, table);
	write_row(renderer->out, table, row);
}

static struct error *csv_write(struct renderer *renderer, const struct result *result)
{
	const struct table *table = renderer_single_table(renderer, result);

	if (renderer->streamed_rows)
		return NULL;
	write_header(renderer->out, table);
	for (size_t row = 0; row < renderer_row_limit(renderer, table->row_count, SIZE_MAX); row++)
		write_row(renderer->out, table, table_row(table, row));
	return NULL;
}

const struct output_format csv_format = {"csv", csv_stream_row, csv_write};
