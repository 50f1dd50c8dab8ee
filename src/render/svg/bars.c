// Stacked bars, grouped bars and ranges: a line of the page for each line, along one axis.
#include "render/svg/figure.h"

enum { LEGEND_ENTRIES = 16, LEGEND_COLUMNS = 36, END_LABEL_WIDTH = 84, GROUPED_BAR_PITCH = 15 };

struct plot {
	struct figure *figure;
	struct canvas *canvas;
	struct axis axis;
	struct box box;
	double pitch; // from one line to the next
};

// Text series past the palette become one, since their colours would repeat.
static void merge_small_series(struct figure *figure)
{
	const uint32_t others = LEGEND_ENTRIES - 1;
	size_t kept = 0;

	if (figure->series.count <= LEGEND_ENTRIES || !figure->across ||
	    !column_is_text(figure->across))
		return;
	figure->series.items[others] = (struct series){STR("others"), COLOUR_OTHERS};
	figure->series.count = LEGEND_ENTRIES;
	ARRAY_EACH(point, figure->points) {
		struct point *last = kept ? &figure->points.items[kept - 1] : NULL;

		point->series = MIN(point->series, others);
		if (last && last->line == point->line && last->series == others)
			last->amount += point->amount;
		else
			figure->points.items[kept++] = *point;
	}
	figure->points.count = kept;
}

void draw_legend(const struct figure *figure, struct canvas *canvas)
{
	const struct series *series = figure->series.items;
	const char *name = figure->across ? chart_heading(figure->across) : "";
	double left = MARGIN + (*name ? canvas_text_width(canvas, str_from(name)) + 16 : 0),
	       x = left;

	if (!series[0].label.length && !figure->across)
		return;
	if (figure->series.count > LEGEND_ENTRIES) {
		size_t last = figure->series.count - 1;

		canvas_colour_scale(canvas, name, series[0].label,
				    series[last - (series[last].colour == COLOUR_OTHERS)].label);
		return;
	}
	canvas_text(canvas, MARGIN, canvas->y + 10, "note", str_from(name), SIZE_MAX);
	for (size_t i = 0; i < figure->series.count; i++) {
		double width = 36 + fmin(canvas_text_width(canvas, series[i].label),
					 LEGEND_COLUMNS * CHAR_WIDTH);

		if (x + width > canvas->width) {
			x = left;
			canvas->y += 20;
		}
		if (figure->spec->kind == CHART_RANGES)
			canvas_mark(canvas, x + 6, canvas->y + 10, i, series[i].colour,
				    STR_UNKNOWN);
		else
			canvas_box(canvas, (struct box){x, canvas->y + 4, 12, 12}, series[i].colour,
				   STR_UNKNOWN);
		canvas_text(canvas, x + 18, canvas->y + 10, "", series[i].label, LEGEND_COLUMNS);
		x += width;
	}
	canvas->y += 26;
}

static struct axis choose_axis(const struct figure *figure)
{
	bool is_stacked = figure->spec->kind == CHART_STACKED_BARS;
	double least = INFINITY, most = 0, sum = 0;

	ARRAY_EACH(point, figure->points) {
		bool continues =
			is_stacked && point > figure->points.items && point[-1].line == point->line;

		sum = point->amount + (continues ? sum : 0);
		most = fmax(most, sum);
		if (point->amount > 0)
			least = fmin(least, point->amount);
	}
	if (figure->spec->log_scale && !is_stacked && most > 0)
		return axis_log(figure->amounts, least, most);
	return axis_linear(figure->amounts, most);
}

static double x_of(const struct plot *plot, double amount)
{
	return plot->box.x + axis_place(&plot->axis, amount) * plot->box.width;
}

static bool is_drawn(const struct plot *plot, const struct point *point)
{
	return point->amount > 0 || !plot->axis.is_log;
}

static void draw_end_label(const struct plot *plot, double x, double y, double amount)
{
	canvas_text(plot->canvas, x, y, "note",
		    str_from(format_amount(plot->figure->amounts, amount).text), SIZE_MAX);
}

// These three draw the points of one line, whose top is at `y`.
static void draw_stack(const struct plot *plot, const struct point *point, const struct point *end,
		       double y)
{
	struct figure *figure = plot->figure;
	double sum = 0, gap = plot->pitch > 16 ? 2 : 1;

	for (; point < end; point++) {
		uint32_t colour = figure->series.items[point->series].colour;
		struct box box = {x_of(plot, sum), y + gap, 0, plot->pitch - 2 * gap};

		sum += point->amount;
		box.width = x_of(plot, sum) - box.x;
		if (box.width > 3 && point + 1 < end)
			box.width -= 0.75;
		if (point->amount <= 0)
			continue;
		canvas_box(plot->canvas, box, colour, figure_tooltip(figure, point));
		if (figure->series.count > 1)
			canvas_caption(plot->canvas, box, colour,
				       format_amount(figure->amounts, point->amount).text);
	}
	// Muted series fill a bar up to the window, which is no news.
	if (!figure->spec->muted)
		draw_end_label(plot, x_of(plot, sum) + 6, y + plot->pitch / 2, sum);
}

static void draw_group(const struct plot *plot, const struct point *point, const struct point *end,
		       double y)
{
	for (; point < end; point++) {
		if (!is_drawn(plot, point))
			continue;

		struct box box = {plot->box.x, y + 5 + point->series * GROUPED_BAR_PITCH,
				  x_of(plot, point->amount) - plot->box.x, GROUPED_BAR_PITCH - 2};

		canvas_box(plot->canvas, box, plot->figure->series.items[point->series].colour,
			   figure_tooltip(plot->figure, point));
		draw_end_label(plot, box.x + box.width + 6, box.y + box.height / 2, point->amount);
	}
}

static void draw_range(const struct plot *plot, const struct point *first, const struct point *end,
		       double y)
{
	double least = INFINITY, most = -1;

	y += plot->pitch / 2;
	for (const struct point *point = first; point < end; point++) {
		if (is_drawn(plot, point)) {
			least = fmin(least, point->amount);
			most = fmax(most, point->amount);
		}
	}
	if (most < 0)
		return;
	canvas_line(plot->canvas, (struct box){plot->box.x, y, x_of(plot, least) - plot->box.x},
		    COLOUR_GRID, 0.5);
	canvas_line(plot->canvas,
		    (struct box){x_of(plot, least), y, x_of(plot, most) - x_of(plot, least)},
		    COLOUR_RULE, 2);
	for (const struct point *point = first; point < end; point++)
		if (is_drawn(plot, point))
			canvas_mark(plot->canvas, x_of(plot, point->amount), y, point->series,
				    plot->figure->series.items[point->series].colour,
				    figure_tooltip(plot->figure, point));
	draw_end_label(plot, x_of(plot, most) + 12, y, most);
}

static void draw_lines(const struct plot *plot)
{
	const struct figure *figure = plot->figure;
	const struct point *end = figure->points.items;

	for (uint32_t line = 0; line < figure->lines.count; line++) {
		const struct point *first = end;
		double y = plot->box.y + line * plot->pitch;

		while (end < figure->points.items + figure->points.count && end->line == line)
			end++;
		if (first == end)
			canvas_text(plot->canvas, plot->box.x + 6, y + plot->pitch / 2, "note",
				    STR("unknown"), SIZE_MAX);
		else if (figure->spec->kind == CHART_STACKED_BARS)
			draw_stack(plot, first, end, y);
		else if (figure->spec->kind == CHART_GROUPED_BARS)
			draw_group(plot, first, end, y);
		else
			draw_range(plot, first, end, y);
	}
}

void draw_bars(struct figure *figure, struct canvas *canvas)
{
	merge_small_series(figure);
	draw_legend(figure, canvas);

	struct plot plot = {figure, canvas, choose_axis(figure),
			    .pitch = figure->lines.count > 48 ? 14 : 22};
	const char *name = figure->spec->axis ? figure->spec->axis : chart_heading(figure->amounts);
	SCOPED_FREE char *caption = xformat("%s%s", name, plot.axis.is_log ? " (log scale)" : "");

	if (figure->spec->kind == CHART_GROUPED_BARS)
		plot.pitch = 8 + (double)figure->series.count * GROUPED_BAR_PITCH;
	plot.box.height = (double)figure->lines.count * plot.pitch;
	plot.box.y = canvas->y + (plot.box.height > AXIS_TALL ? 20 : 4);
	plot.box.x = figure_draw_labels(figure, canvas, plot.box.y, plot.pitch);
	plot.box.width = canvas->width - MARGIN - END_LABEL_WIDTH - plot.box.x;
	axis_draw(&plot.axis, canvas, plot.box);
	draw_lines(&plot);
	canvas->y = plot.box.y + plot.box.height + 48;
	canvas_text(canvas, plot.box.x + plot.box.width / 2, canvas->y - 14, "middle",
		    str_from(caption), SIZE_MAX);
}
