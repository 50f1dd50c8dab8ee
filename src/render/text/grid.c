// A table of shares as a shaded map: a line for each group of rows, a cell for each number across.
#include "base/intern.h"
#include "base/map.h"
#include "base/units.h"
#include "base/utf8.h"
#include "render/text/terminal.h"

enum { WIDEST_LABEL = 24, WIDE_CELL = 9, AXIS_STEP = 8 };

struct line {
	struct str label;
	ARRAY(double) shares; // by cell
};

struct grid {
	const struct table *table;
	size_t across, value;
	int task_id; // its column, or -1
	struct intern labels; // of every line, shown or not
	struct buffer label; // the one that is being made
	ARRAY(struct line) lines;
	ARRAY(int64_t) numbers; // across, rising
	size_t label_width, cell_width;
	size_t per_cell; // how many numbers share a cell, when there is no room for each
};

static void grid_deinit(struct grid *grid)
{
	ARRAY_EACH(line, grid->lines)
		free(line->shares.items);
	free(grid->lines.items);
	free(grid->numbers.items);
	intern_deinit(&grid->labels);
	buffer_deinit(&grid->label);
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static bool is_drawn(const struct grid *grid, const union cell *row)
{
	return row[grid->across].number != UNKNOWN && isfinite(row[grid->value].real);
}

// Names come first and ids after them, as in "audio 250". A task's id follows the label, unseen:
// tasks that had one tid in turn have a line each.
static uint32_t line_of(struct grid *grid, const union cell *row)
{
	struct buffer *label = &grid->label;

	label->length = 0;
	for (size_t i = grid->across; i-- > 0;) {
		const struct column *column = &grid->table->spec.columns[i];

		if (column->role != ROLE_KEY || cell_is_null(column, row[i]))
			continue;
		buffer_text(label, label->length ? " " : "");
		terminal_cell(label, column, row[i]);
	}

	int64_t task_id = grid->task_id < 0 ? UNKNOWN : row[grid->task_id].number;

	buffer_write(label, &task_id, sizeof(task_id));
	return intern_id(&grid->labels, buffer_view(label));
}

static void collect_numbers(struct grid *grid)
{
	CLEANUP(map_deinit) struct map seen = {0};

	for (size_t i = 0; i < grid->table->row_count; i++) {
		const union cell *row = table_row(grid->table, i);
		int64_t number = row[grid->across].number;

		if (!is_drawn(grid, row) || map_get(&seen, (uint64_t)number))
			continue;
		map_put(&seen, (uint64_t)number, grid);
		ARRAY_PUSH(grid->numbers, number);
	}
	sort_items(grid->numbers.items, grid->numbers.count, sizeof(int64_t), compare_numbers);
}

static void collect_lines(struct grid *grid, const struct renderer *renderer)
{
	size_t limit = renderer_row_limit(renderer, SIZE_MAX, TEXT_ROWS / 2);

	for (size_t i = 0; i < grid->table->row_count; i++) {
		const union cell *row = table_row(grid->table, i);
		size_t id = is_drawn(grid, row) ? line_of(grid, row) : SIZE_MAX;

		if (id >= limit)
			continue;

		struct line *line = &ARRAY_AT(grid->lines, id);
		const int64_t *number =
			bsearch(&row[grid->across].number, grid->numbers.items, grid->numbers.count,
				sizeof(int64_t), compare_numbers);

		line->label = intern_text(&grid->labels, (uint32_t)id);
		line->label.length -= sizeof(int64_t);
		ARRAY_AT(line->shares, number - grid->numbers.items) += row[grid->value].real;
		grid->label_width =
			MIN(MAX(grid->label_width, utf8_width(line->label)), WIDEST_LABEL);
	}
}

static void choose_cells(struct grid *grid, size_t width)
{
	size_t room = MAX(width, grid->label_width + 10) - grid->label_width - 2;
	size_t count = grid->numbers.count;

	grid->per_cell = (count + room - 1) / room;
	grid->cell_width = room >= count * WIDE_CELL ? WIDE_CELL : MIN(MAX(room / count, 1), 4);
}

static void write_axis(const struct renderer *renderer, const struct grid *grid)
{
	const char *heading = column_heading(&grid->table->spec.columns[grid->across]);
	size_t step = grid->cell_width >= 4 ? 1 : AXIS_STEP / grid->cell_width;
	bool wide = grid->cell_width == WIDE_CELL;
	SCOPED_BUFFER struct buffer label = {0};

	terminal_style(renderer, STYLE_DIM);
	terminal_pad(renderer->out, str_from(wide ? "" : heading), grid->label_width, ALIGN_RIGHT);
	buffer_text(renderer->out, "  ");
	for (size_t i = 0; i < grid->numbers.count; i += step * grid->per_cell) {
		size_t cells = (grid->numbers.count - i + grid->per_cell - 1) / grid->per_cell;
		size_t width = MIN(step, cells) * grid->cell_width;

		label.length = 0;
		buffer_format(&label, "%s%s", wide ? heading : "", wide ? " " : "");
		buffer_int(&label, grid->numbers.items[i]);
		terminal_pad(renderer->out, label.length <= width ? buffer_view(&label) : STR(""),
			     width, ALIGN_LEFT);
	}
	terminal_style(renderer, STYLE_PLAIN);
	terminal_end_line(renderer->out);
}

static const char *shade_of(double share)
{
	if (share <= 0)
		return " ";
	if (share < 0.01)
		return "·";
	if (share < 0.1)
		return "░";
	if (share < 0.33)
		return "▒";
	return share < 0.66 ? "▓" : "█";
}

static void write_cell(const struct renderer *renderer, const struct grid *grid, double share)
{
	bool wide = grid->cell_width == WIDE_CELL;
	size_t shaded = wide ? 2 : MAX(grid->cell_width - 1, 1);

	if (share > 0)
		terminal_style(renderer, STYLE_ACCENT);
	buffer_repeat(renderer->out, shade_of(share), shaded);
	if (share > 0)
		terminal_style(renderer, STYLE_PLAIN);
	buffer_repeat(renderer->out, " ", wide);
	terminal_pad(renderer->out, str_from(wide && share > 0 ? format_share(share).text : ""),
		     grid->cell_width - shaded - wide, ALIGN_LEFT);
}

static void write_line(const struct renderer *renderer, const struct grid *grid, struct line *line)
{
	terminal_pad(renderer->out, line->label, grid->label_width, ALIGN_LEFT);
	buffer_text(renderer->out, "  ");
	for (size_t first = 0; first < line->shares.count; first += grid->per_cell) {
		double share = 0;

		for (size_t i = first; i < MIN(first + grid->per_cell, line->shares.count); i++)
			share += line->shares.items[i];
		write_cell(renderer, grid, share);
	}
	terminal_end_line(renderer->out);
}

void view_grid(const struct renderer *renderer, const struct table *table)
{
	CLEANUP(grid_deinit)
	struct grid grid = {.table = table,
			    .across = table_column(table, table->spec.grid.across),
			    .value = table_column(table, table->spec.grid.value),
			    .task_id = table_find_column(table, STR("task_id"))};

	collect_numbers(&grid);
	if (!grid.numbers.count) {
		view_rows(renderer, table);
		return;
	}
	collect_lines(&grid, renderer);
	choose_cells(&grid, renderer->how.width);
	write_axis(renderer, &grid);
	ARRAY_EACH(line, grid.lines)
		write_line(renderer, &grid, line);
	if (grid.cell_width != WIDE_CELL) {
		terminal_style(renderer, STYLE_DIM);
		buffer_text(renderer->out, "· under 1%  ░ 10%  ▒ 33%  ▓ 66%  █ more");
		if (grid.per_cell > 1)
			buffer_format(renderer->out, "; a cell adds up %zu", grid.per_cell);
		terminal_style(renderer, STYLE_PLAIN);
		buffer_char(renderer->out, '\n');
	}

	size_t total = grid.labels.texts.count + table->rows_left_out;

	terminal_more(renderer, total - grid.lines.count, total, "row");
}
