#include "render/svg/figure.h"

enum { DEFAULT_LINES = 30, DEFAULT_SHARES = 16, LABEL_COLUMNS = 40 };

index_list chart_columns(const struct table *table, const char *names)
{
	index_list columns = {0};
	struct str rest = str_from(names ? names : "");

	for (struct str name; (name = str_next_word(&rest)).length;) {
		int index = table_find_column(table, name);

		if (index >= 0)
			ARRAY_PUSH(columns, (size_t)index);
	}
	return columns;
}

static int find_column(const struct table *table, const char *name)
{
	return name ? table_find_column(table, str_from(name)) : -1;
}

const char *chart_heading(const struct column *column)
{
	if (!strcmp(column->name, "cpu"))
		return "CPU";
	return column->heading ? column->heading : column->name;
}

void chart_write_cell(struct buffer *out, const struct column *column, union cell cell)
{
	if (cell_is_null(column, cell))
		buffer_text(out, "unknown");
	else if (column_is_text(column))
		buffer_str(out, cell.text);
	else if (column->type == COL_ID)
		buffer_int(out, cell.number);
	else if (column_is_real(column))
		buffer_format(out, "%g", cell.real);
	else
		buffer_text(out, format_amount(column, (double)cell.number).text);
}

index_list chart_section_columns(const struct table *table)
{
	const char *apart = table->spec.chart.apart;
	SCOPED_FREE char *names = xformat("trace %s", apart ? apart : "");

	return chart_columns(table, names);
}

static index_list label_columns(const struct table *table)
{
	const struct chart_spec *spec = &table->spec.chart;
	index_list columns = chart_columns(table, spec->labels);
	index_list sections = chart_section_columns(table);
	int across = find_column(table, spec->across);

	for (size_t i = 0; !spec->labels && i < table->spec.column_count; i++) {
		bool is_label = table->spec.columns[i].role == ROLE_KEY && (int)i != across;

		ARRAY_EACH(section, sections)
			is_label &= *section != i;
		if (is_label)
			ARRAY_PUSH(columns, i);
	}
	free(sections.items);
	return columns;
}

// "NAME · NAME (TID) · CPU 3": a task's id follows its name, and other numbers say what they are.
static void write_label(struct buffer *out, const struct table *table, const index_list *columns,
			const union cell *row)
{
	int64_t task_id = UNKNOWN;

	ARRAY_EACH(index, *columns) {
		const struct column *column = &table->spec.columns[*index];

		if (cell_is_null(column, row[*index]))
			continue;
		if (!strcmp(column->name, "tid") || !strcmp(column->name, "pid")) {
			task_id = row[*index].number;
			continue;
		}
		buffer_text(out, out->length ? " · " : "");
		if (!column_is_text(column))
			buffer_format(out, "%s ", chart_heading(column));
		chart_write_cell(out, column, row[*index]);
		if (task_id != UNKNOWN && column_is_text(column)) {
			buffer_format(out, " (%lld)", (long long)task_id);
			task_id = UNKNOWN;
		}
	}
	if (task_id != UNKNOWN)
		buffer_format(out, "%s(%lld)", out->length ? " " : "", (long long)task_id);
	if (!out->length)
		buffer_text(out, "(unknown)");
}

// False for a cell that cannot be drawn.
static bool read_amount(struct figure *figure, const struct column *column, union cell cell,
			double *amount)
{
	if (column_is_text(column) || cell_is_null(column, cell))
		return false;
	*amount = fmin(column_is_real(column) ? cell.real : (double)cell.number, 1e30);
	if (*amount < 0)
		return false;
	if (!figure->amounts)
		figure->amounts = column;
	return true;
}

static void add_column_series(struct figure *figure, const struct table *table,
			      const index_list *rows, const char *names, bool is_muted)
{
	static const uint32_t greys[] = {0xdcdcdc, 0x8c8c8c, 0xb4b4b4};
	index_list columns = chart_columns(table, names);

	for (size_t i = 0; i < columns.count; i++) {
		const struct column *column = &table->spec.columns[columns.items[i]];
		struct series series = {
			str_from(chart_heading(column)),
			is_muted ? greys[i % COUNT_OF(greys)] : colour_of_category(i), is_muted};
		size_t points_before = figure->points.count;

		if (str_ends(series.label, "_ns"))
			series.label.length -= 3;
		for (size_t line = 0; line < rows->count; line++) {
			struct point point = {(uint32_t)line, (uint32_t)figure->series.count};

			if (read_amount(figure, column,
					table_row(table, rows->items[line])[columns.items[i]],
					&point.amount))
				ARRAY_PUSH(figure->points, point);
		}
		if (figure->points.count > points_before)
			ARRAY_PUSH(figure->series, series);
	}
	free(columns.items);
}

// A value of the column `across`, on its way to being a series.
struct category {
	const struct column *column;
	union cell key;
	struct series series;
	uint32_t id;
};

typedef ARRAY(struct category) category_list;

static int compare_categories(const void *left, const void *right)
{
	const struct category *a = left, *b = right;
	bool a_null = cell_is_null(a->column, a->key), b_null = cell_is_null(b->column, b->key);

	if (a_null || b_null)
		return a_null - b_null;
	if (column_is_text(a->column) && a->series.total != b->series.total)
		return COMPARE(b->series.total, a->series.total);
	return cell_compare(a->column, a->key, b->key);
}

static void add_category_series(struct figure *figure, category_list *categories)
{
	SCOPED_FREE uint32_t *place = xcalloc(categories->count, sizeof(*place));
	const struct column *across = figure->across;
	bool is_scale = across && !column_is_text(across) &&
			(across->type != COL_ID || categories->count > 8);

	if (across)
		sort_items(categories->items, categories->count, sizeof(struct category),
			   compare_categories);
	for (size_t i = 0; i < categories->count; i++) {
		struct category *category = &categories->items[i];
		double level = (double)(i + 1) / (double)categories->count;

		category->series.colour = is_scale ? colour_of_level(level) : colour_of_category(i);
		if (across && cell_is_null(across, category->key))
			category->series.colour = COLOUR_OTHERS;
		place[category->id] = (uint32_t)i;
		ARRAY_PUSH(figure->series, category->series);
	}
	ARRAY_EACH(point, figure->points)
		point->series = place[point->series];
}

// Makes a point of each row; `line_of` gives each row's line.
static void add_row_points(struct figure *figure, const struct table *table, const index_list *rows,
			   const uint32_t *line_of)
{
	index_list values = chart_columns(table, figure->spec->values);
	int across = find_column(table, figure->spec->across);
	int hidden = find_column(table, figure->spec->hidden);
	CLEANUP(intern_deinit) struct intern names = {0};
	SCOPED_BUFFER struct buffer name = {0};
	category_list categories = {0};

	figure->across = across < 0 ? NULL : &table->spec.columns[across];
	for (size_t i = 0; i < rows->count; i++) {
		const union cell *row = table_row(table, rows->items[i]);
		struct point point = {line_of[i]};
		bool is_known = false;

		ARRAY_EACH(index, values)
			is_known = is_known || read_amount(figure, &table->spec.columns[*index],
							   row[*index], &point.amount);
		if (!is_known)
			continue;
		name.length = 0;
		if (figure->across)
			chart_write_cell(&name, figure->across, row[across]);
		point.series = intern_id(&names, buffer_view(&name));
		if (point.series == categories.count)
			ARRAY_PUSH(categories, (struct category){figure->across,
								 row[MAX(across, 0)],
								 {intern_copy(&figure->labels,
									      buffer_view(&name))},
								 point.series});

		struct series *series = &ARRAY_AT(categories, point.series).series;

		if (hidden >= 0 && row[hidden].number > 0) {
			series->hidden += point.amount;
		} else {
			series->total += point.amount;
			ARRAY_PUSH(figure->points, point);
		}
	}
	add_category_series(figure, &categories);
	free(categories.items);
	free(values.items);
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;

	return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->series, b->series);
}

static void add_up_points(struct figure *figure)
{
	size_t kept = 0;

	sort_items(figure->points.items, figure->points.count, sizeof(struct point),
		   compare_points);
	ARRAY_EACH(point, figure->points) {
		if (kept && !compare_points(point, &figure->points.items[kept - 1]))
			figure->points.items[kept - 1].amount += point->amount;
		else
			figure->points.items[kept++] = *point;
	}
	figure->points.count = kept;
}

void figure_init(struct figure *figure, const struct table *table, const index_list *rows,
		 int64_t top)
{
	const struct chart_spec *spec = &table->spec.chart;
	bool merges = spec->across || spec->time || spec->kind == CHART_SHARES ||
		      (spec->kind == CHART_FLAME && !spec->baseline);
	uint32_t *line_of = xcalloc(rows->count, sizeof(*line_of));
	SCOPED_BUFFER struct buffer label = {0};
	index_list labels = label_columns(table);

	*figure = (struct figure){.spec = spec,
				  .table = table,
				  .rows = rows,
				  .line_of = line_of,
				  .limit = top != UNKNOWN ? (size_t)top : spec->limit};
	if (!figure->limit)
		figure->limit = spec->kind == CHART_SHARES ? DEFAULT_SHARES : DEFAULT_LINES;
	for (size_t i = 0; i < rows->count; i++) {
		label.length = 0;
		write_label(&label, table, &labels, table_row(table, rows->items[i]));
		line_of[i] = intern_id(&figure->labels, buffer_view(&label));
		if (!merges || line_of[i] == figure->lines.count)
			ARRAY_PUSH(figure->lines, intern_text(&figure->labels, line_of[i]));
	}
	free(labels.items);
	if (merges) {
		add_row_points(figure, table, rows, line_of);
	} else {
		add_column_series(figure, table, rows, spec->baseline, false);
		add_column_series(figure, table, rows, spec->values, false);
		add_column_series(figure, table, rows, spec->muted, true);
	}
	add_up_points(figure);
}

void figure_deinit(struct figure *figure)
{
	free(figure->line_of);
	free(figure->lines.items);
	free(figure->series.items);
	free(figure->points.items);
	intern_deinit(&figure->labels);
	buffer_deinit(&figure->tooltip);
}

size_t figure_cut(struct figure *figure)
{
	size_t dropped = figure->lines.count - MIN(figure->lines.count, figure->limit);

	figure->lines.count -= dropped;
	while (figure->points.count &&
	       figure->points.items[figure->points.count - 1].line >= figure->lines.count)
		figure->points.count--;
	return dropped;
}

struct str figure_tooltip(struct figure *figure, const struct point *point)
{
	struct buffer *out = &figure->tooltip;
	struct str series = figure->series.items[point->series].label;

	out->length = 0;
	buffer_str(out, figure->lines.items[point->line]);
	buffer_text(out, series.length ? ", " : "");
	if (figure->across)
		buffer_format(out, "%s ", chart_heading(figure->across));
	buffer_str(out, series);
	buffer_format(out, ": %s", format_amount(figure->amounts, point->amount).text);
	return buffer_view(out);
}

double figure_draw_labels(const struct figure *figure, struct canvas *canvas, double y,
			  double pitch)
{
	double width = 0;

	ARRAY_EACH(label, figure->lines)
		width = fmax(width, canvas_text_width(canvas, *label));
	width = ceil(fmin(width, LABEL_COLUMNS * CHAR_WIDTH));
	for (size_t i = 0; i < figure->lines.count; i++)
		canvas_text(canvas, MARGIN + width, y + ((double)i + 0.5) * pitch, "end",
			    figure->lines.items[i], LABEL_COLUMNS);
	return MARGIN + width + 10;
}
