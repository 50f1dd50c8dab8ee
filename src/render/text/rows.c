// A table as aligned rows, with the most useful columns that fit.
#include "base/ascii.h"
#include "base/units.h"
#include "base/utf8.h"
#include "render/text/terminal.h"

enum { GAP = 2, BAR = 10, SHARE_WIDTH = 6, NARROWEST_TEXT = 16, ROOMY_TEXT = 32 };

struct slot {
	size_t column, width;
	unsigned rank;
};

struct layout {
	const struct table *table;
	ARRAY(struct slot) slots;
	struct buffer scratch;
};

static void layout_deinit(struct layout *layout)
{
	free(layout->slots.items);
	buffer_deinit(&layout->scratch);
}

static const struct column *column_of(const struct layout *layout, const struct slot *slot)
{
	return &layout->table->spec.columns[slot->column];
}

static struct str cell_text(struct layout *layout, size_t row, size_t column)
{
	layout->scratch.length = 0;
	terminal_cell(&layout->scratch, &layout->table->spec.columns[column],
		      table_row(layout->table, row)[column]);
	return buffer_view(&layout->scratch);
}

// A column that is null throughout is shown only if it is essential.
static void measure(struct layout *layout, size_t rows, const char *sorted_by)
{
	const struct table *table = layout->table;
	int sorted = sorted_by ? table_find_column(table, str_from(sorted_by)) : -1;

	for (size_t i = 0; i < table->spec.column_count; i++) {
		const struct column *column = &table->spec.columns[i];
		struct slot slot = {i, utf8_width(str_from(column_heading(column))),
				    (int)i == sorted ? 1 : column->rank};
		bool has_value = slot.rank == 1;

		for (size_t row = 0; slot.rank && row < rows; row++) {
			size_t width = utf8_width(cell_text(layout, row, i));

			slot.width = MAX(slot.width,
					 column->bar ? MAX(width, SHARE_WIDTH) + 1 + BAR : width);
			has_value |= !cell_is_null(column, table_row(table, row)[i]);
		}
		if (has_value)
			ARRAY_PUSH(layout->slots, slot);
	}
}

// The width of the whole, if no text column were wider than `text_limit`.
static size_t total_width(const struct layout *layout, size_t text_limit)
{
	size_t total = 0;

	ARRAY_EACH(slot, layout->slots)
		total += (total ? GAP : 0) + (column_is_text(column_of(layout, slot))
						      ? MIN(slot->width, text_limit)
						      : slot->width);
	return total;
}

static bool drop_least_useful(struct layout *layout)
{
	struct slot *least = NULL, *end = layout->slots.items + layout->slots.count;

	ARRAY_EACH(slot, layout->slots)
		if (slot->rank > 1 && (!least || slot->rank >= least->rank))
			least = slot;
	if (!least)
		return false;
	memmove(least, least + 1, (size_t)(end - least - 1) * sizeof(*least));
	layout->slots.count--;
	return true;
}

// Long text gives way first, down to a roomy width; then whole columns; then text again.
static void fit(struct layout *layout, size_t width)
{
	size_t text_limit = width;

	while (total_width(layout, MAX(ROOMY_TEXT, width * 2 / 5)) > width &&
	       drop_least_useful(layout))
		continue;
	while (text_limit > NARROWEST_TEXT && total_width(layout, text_limit) > width)
		text_limit--;
	ARRAY_EACH(slot, layout->slots)
		if (column_is_text(column_of(layout, slot)))
			slot->width = MIN(slot->width, text_limit);
}

static enum alignment alignment_of(const struct column *column)
{
	return column_is_text(column) || column->type == COL_BOOL || column->bar ? ALIGN_LEFT
										 : ALIGN_RIGHT;
}

static void write_headings(const struct renderer *renderer, const struct layout *layout)
{
	terminal_style(renderer, STYLE_DIM);
	ARRAY_EACH(slot, layout->slots) {
		const struct column *column = column_of(layout, slot);

		buffer_repeat(renderer->out, " ", slot == layout->slots.items ? 0 : GAP);
		terminal_pad(renderer->out, str_from(column_heading(column)), slot->width,
			     alignment_of(column));
	}
	terminal_style(renderer, STYLE_PLAIN);
	terminal_end_line(renderer->out);
}

// Drops whole frames from the root until a stack fits, since its leaf says most.
static void write_stack(struct buffer *out, struct str stack, size_t width)
{
	size_t used = utf8_width(stack);
	bool is_cut = false;

	for (struct str root; used > width && str_cut(stack, ";", &root, &stack); is_cut = true) {
		used -= utf8_width(root) + 1;
		if (!is_cut) {
			buffer_text(out, "…;");
			width -= MIN(width, 2);
		}
	}
	terminal_pad(out, stack, width, ALIGN_LEFT);
}

static void write_row(const struct renderer *renderer, struct layout *layout, size_t row)
{
	struct buffer *out = renderer->out;

	ARRAY_EACH(slot, layout->slots) {
		const struct column *column = column_of(layout, slot);
		struct str text = cell_text(layout, row, slot->column);

		buffer_repeat(out, " ", slot == layout->slots.items ? 0 : GAP);
		if (column->origin == TEXT_STACK) {
			write_stack(out, text, slot->width);
			continue;
		}
		if (!column->bar) {
			terminal_pad(out, text, slot->width, alignment_of(column));
			continue;
		}
		terminal_pad(out, text, slot->width - 1 - BAR, ALIGN_RIGHT);
		buffer_char(out, ' ');
		terminal_bar(renderer, table_row(layout->table, row)[slot->column].real, BAR);
	}
	terminal_end_line(out);
}

void view_rows(const struct renderer *renderer, const struct table *table)
{
	CLEANUP(layout_deinit) struct layout layout = {.table = table};
	size_t rows = renderer_row_limit(renderer, table->row_count, TEXT_ROWS);

	measure(&layout, rows, renderer->how.sorted_by);
	fit(&layout, renderer->how.width);
	write_headings(renderer, &layout);
	for (size_t row = 0; row < rows; row++)
		write_row(renderer, &layout, row);

	size_t total = table->row_count + table->rows_left_out;

	terminal_more(renderer, total - rows, total, "row");
}

void view_record(const struct renderer *renderer, const struct table *table)
{
	CLEANUP(layout_deinit) struct layout layout = {.table = table};
	size_t label_width = 0;

	measure(&layout, 1, NULL);
	ARRAY_EACH(slot, layout.slots)
		label_width = MAX(label_width, strlen(column_heading(column_of(&layout, slot))));
	ARRAY_EACH(slot, layout.slots) {
		terminal_style(renderer, STYLE_DIM);
		terminal_pad(renderer->out, str_from(column_heading(column_of(&layout, slot))),
			     label_width + GAP, ALIGN_LEFT);
		terminal_style(renderer, STYLE_PLAIN);
		buffer_str(renderer->out, cell_text(&layout, 0, slot->column));
		terminal_end_line(renderer->out);
	}
}

// A streamed cell is padded to its column's width, and never cut.
static inline void write_streamed_cell(struct buffer *out, const struct column *column,
				       struct str text, size_t used)
{
	enum { STEP = 16 }; // filling a constant size needs no call
	size_t padding = used < column->width ? column->width - used : 0;
	size_t size = text.length + padding + GAP;
	char *at = buffer_reserve(out, size + STEP);
	size_t before = alignment_of(column) == ALIGN_RIGHT ? padding : 0;

	for (size_t i = 0; i < before; i += STEP)
		memset(at + i, ' ', STEP);
	for (char *end = ascii_put(at + before, text); end < at + size; end += STEP)
		memset(end, ' ', STEP);
	out->length += size;
}

static void stream_cell(struct renderer *renderer, const struct column *column, union cell cell)
{
	struct str text;
	size_t width;

	if (column_is_text(column) && cell.text.data && ascii_is_plain(cell.text, "")) {
		text = cell.text;
		width = text.length;
	} else {
		renderer->scratch.length = 0;
		terminal_cell(&renderer->scratch, column, cell);
		text = (struct str){renderer->scratch.data, renderer->scratch.length};
		width = column->type == COL_ID || column->type == COL_TIME ? text.length
									   : utf8_width(text);
	}
	write_streamed_cell(renderer->out, column, text, width);
}

static void stream_headings(struct renderer *renderer, const struct table_spec *spec,
			    const union cell *first_row)
{
	terminal_style(renderer, STYLE_DIM);
	for (size_t i = 0; i < spec->column_count; i++) {
		struct column column = spec->columns[i];
		struct str heading = str_from(column_heading(&column));

		// Times since 1970 are wider than their column, in every row alike.
		if (column.type == COL_TIME)
			column.width = MAX(column.width,
					   (unsigned)strlen(format_time(first_row[i].number).text));
		if (column.rank)
			write_streamed_cell(renderer->out, &column, heading, utf8_width(heading));
	}
	terminal_style(renderer, STYLE_PLAIN);
	terminal_end_line(renderer->out);
}

void view_streamed_row(struct renderer *renderer, const struct table *table, const union cell *row)
{
	if (!renderer->streamed_rows)
		stream_headings(renderer, &table->spec, row);
	for (size_t i = 0; i < table->spec.column_count; i++)
		if (table->spec.columns[i].rank)
			stream_cell(renderer, &table->spec.columns[i], row[i]);
	terminal_end_line(renderer->out);
}
