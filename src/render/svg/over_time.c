// Time series and waterfalls: a mark or a bar for each row, along an axis of time.
#include "render/svg/figure.h"

enum { PLOT_HEIGHT = 150, AMOUNTS_WIDTH = 64, END_LABEL_WIDTH = 72, LANE_PITCH = 20 };
enum { COLOUR_WITHIN = 0x0072b2, COLOUR_ABOVE = 0xd55e00, SHAPE_DIAMOND = 2 };

// One row. `amount` is negative if it cannot be drawn.
struct sample {
	const union cell *row;
	int64_t time_ns;
	double amount;
};

struct plot {
	struct figure *figure;
	struct canvas *canvas;
	size_t time, value; // columns
	int64_t origin_ns;
	struct axis axis;
	struct box box;
};

static struct sample sample_at(const struct plot *plot, size_t index)
{
	const struct figure *figure = plot->figure;
	const union cell *row = table_row(figure->table, figure->rows->items[index]);
	double amount = cell_to_real(figure->amounts, row[plot->value]);
	int64_t time_ns = row[plot->time].number;

	return (struct sample){row, time_ns, time_ns == UNKNOWN || isnan(amount) ? -1 : amount};
}

static struct plot plot_of(struct figure *figure, struct canvas *canvas)
{
	static const struct column elapsed = {"time", COL_DURATION};
	struct plot plot = {figure, canvas, table_column(figure->table, figure->spec->time),
			    (size_t)(figure->amounts - figure->table->spec.columns), INT64_MAX};
	bool has_lengths = figure->spec->kind == CHART_WATERFALL;
	double end_ns = -INFINITY;

	for (size_t i = 0; i < figure->rows->count; i++) {
		struct sample sample = sample_at(&plot, i);

		if (sample.amount < 0)
			continue;
		plot.origin_ns = MIN(plot.origin_ns, sample.time_ns);
		end_ns = fmax(end_ns, (double)sample.time_ns + (has_lengths ? sample.amount : 0));
	}
	plot.axis = axis_linear(&elapsed, end_ns - (double)plot.origin_ns);
	return plot;
}

static double x_of(const struct plot *plot, int64_t time_ns)
{
	return plot->box.x +
	       axis_place(&plot->axis, (double)(time_ns - plot->origin_ns)) * plot->box.width;
}

static void draw_caption(const struct plot *plot)
{
	SCOPED_FREE char *caption = xformat("time after @%s", format_time(plot->origin_ns).text);

	plot->canvas->y = plot->box.y + plot->box.height + 48;
	canvas_text(plot->canvas, plot->box.x + plot->box.width / 2, plot->canvas->y - 14, "middle",
		    str_from(caption), SIZE_MAX);
}

static struct str tooltip_of(const struct plot *plot, struct str what, struct sample sample)
{
	struct buffer *out = &plot->figure->tooltip;

	out->length = 0;
	buffer_str(out, what);
	buffer_format(out, ": %s at @%s", format_amount(plot->figure->amounts, sample.amount).text,
		      format_time(sample.time_ns).text);
	return buffer_view(out);
}

static double y_of(const struct plot *plot, const struct axis *amounts, double amount)
{
	return plot->box.y + (1 - axis_place(amounts, amount)) * plot->box.height;
}

static void draw_threshold(const struct plot *plot, const struct column *column, double y,
			   double amount)
{
	double x = plot->box.x + plot->box.width + 8;

	canvas_line(plot->canvas, (struct box){plot->box.x, y, plot->box.width + 4}, COLOUR_ABOVE,
		    1.5);
	canvas_text(plot->canvas, x, y - 7, "", str_from(chart_heading(column)), SIZE_MAX);
	canvas_text(plot->canvas, x, y + 7, "", str_from(format_amount(column, amount).text),
		    SIZE_MAX);
}

static void draw_series(const struct plot *plot, uint32_t line)
{
	const struct figure *figure = plot->figure;
	size_t index = table_column(figure->table, figure->spec->threshold);
	const struct column *column = &figure->table->spec.columns[index];
	struct str name = str_from(chart_heading(figure->amounts));
	double most = 0, threshold = NAN;

	for (size_t i = 0; i < figure->rows->count; i++) {
		if (figure->line_of[i] == line) {
			most = fmax(most, sample_at(plot, i).amount);
			threshold = cell_to_real(column, sample_at(plot, i).row[index]);
		}
	}

	struct axis amounts = axis_linear(figure->amounts, 1.08 * fmax(most, threshold));

	axis_draw(&plot->axis, plot->canvas, plot->box);
	axis_draw_upright(&amounts, plot->canvas, plot->box);
	if (!isnan(threshold))
		draw_threshold(plot, column, y_of(plot, &amounts, threshold), threshold);
	for (size_t i = 0; i < figure->rows->count; i++) {
		struct sample sample = sample_at(plot, i);

		if (figure->line_of[i] != line || sample.amount < 0)
			continue;

		double x = x_of(plot, sample.time_ns), y = y_of(plot, &amounts, sample.amount);

		if (sample.amount > threshold) {
			canvas_line(plot->canvas,
				    (struct box){x, y, 0, y_of(plot, &amounts, 0) - y},
				    COLOUR_ABOVE, 0.75);
			canvas_mark(plot->canvas, x, y, SHAPE_DIAMOND, COLOUR_ABOVE,
				    tooltip_of(plot, name, sample));
		} else {
			canvas_box(plot->canvas, (struct box){x - 1.5, y - 1.5, 3, 3},
				   COLOUR_WITHIN, tooltip_of(plot, name, sample));
		}
	}
}

void draw_time_series(struct figure *figure, struct canvas *canvas)
{
	struct plot plot = plot_of(figure, canvas);

	plot.box = (struct box){MARGIN + AMOUNTS_WIDTH, canvas->y,
				canvas->width - 2 * MARGIN - AMOUNTS_WIDTH - END_LABEL_WIDTH,
				PLOT_HEIGHT};
	for (uint32_t line = 0; line < figure->lines.count; line++) {
		canvas_paragraph(canvas, "section", figure->lines.items[line]);
		plot.box.y = canvas->y + 8;
		draw_series(&plot, line);
		canvas->y = plot.box.y + PLOT_HEIGHT + 32;
	}
	draw_caption(&plot);
}

struct lane {
	uint32_t line;
	double total;
	double drawn_x; // how far its bars have got
};

static int compare_totals(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;

	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->line, b->line);
}

static int compare_lines(const void *left, const void *right)
{
	return COMPARE(((const struct lane *)left)->line, ((const struct lane *)right)->line);
}

// The largest lines keep their order, and the rest share a last lane. Leaves the lanes' labels as
// the figure's lines, and returns the lanes.
static struct lane *choose_lanes(struct figure *figure)
{
	size_t count = figure->lines.count, kept = MIN(count, figure->limit);
	struct lane *lanes = xcalloc(count, sizeof(*lanes));
	SCOPED_FREE uint32_t *lane_of = xcalloc(count, sizeof(*lane_of));

	for (uint32_t i = 0; i < count; i++)
		lanes[i].line = i;
	ARRAY_EACH(point, figure->points)
		lanes[point->line].total += point->amount;
	sort_items(lanes, count, sizeof(*lanes), compare_totals);
	sort_items(lanes, kept, sizeof(*lanes), compare_lines);
	for (size_t i = 0; i < count; i++) {
		lane_of[lanes[i].line] = (uint32_t)MIN(i, kept);
		if (i < kept)
			figure->lines.items[i] = figure->lines.items[lanes[i].line];
		else if (i > kept)
			lanes[kept].total += lanes[i].total;
	}
	for (size_t i = 0; i < figure->rows->count; i++)
		figure->line_of[i] = lane_of[figure->line_of[i]];
	if (kept < count) {
		figure->lines.items[kept] = STR("others");
		figure->lines.count = kept + 1;
	}
	return lanes;
}

static struct series series_of(const struct figure *figure, const union cell *row)
{
	struct str label = row[figure->across - figure->table->spec.columns].text;

	ARRAY_EACH(series, figure->series)
		if (str_equal(series->label, label))
			return *series;
	return (struct series){STR("unknown"), COLOUR_OTHERS};
}

// Of the bars that are too thin to see, one is drawn in each half of a pixel.
static void draw_bar(const struct plot *plot, struct lane *lane, double y, struct sample sample)
{
	const double thinnest = 0.5;
	struct box box = {x_of(plot, sample.time_ns), y + 2,
			  axis_place(&plot->axis, sample.amount) * plot->box.width, LANE_PITCH - 4};

	if (box.width < thinnest && box.x < lane->drawn_x)
		return;

	struct series series = series_of(plot->figure, sample.row);

	box.width = fmax(box.width, thinnest);
	lane->drawn_x = box.x + box.width;
	canvas_box(plot->canvas, box, series.colour, tooltip_of(plot, series.label, sample));
	canvas_caption(plot->canvas, box, series.colour,
		       format_amount(plot->figure->amounts, sample.amount).text);
}

void draw_waterfall(struct figure *figure, struct canvas *canvas)
{
	struct plot plot = plot_of(figure, canvas);
	SCOPED_FREE struct lane *lanes = choose_lanes(figure);

	draw_legend(figure, canvas);
	plot.box.height = (double)figure->lines.count * LANE_PITCH;
	plot.box.y = canvas->y + (plot.box.height > AXIS_TALL ? 20 : 4);
	plot.box.x = figure_draw_labels(figure, canvas, plot.box.y, LANE_PITCH);
	plot.box.width = canvas->width - MARGIN - END_LABEL_WIDTH - plot.box.x;
	axis_draw(&plot.axis, canvas, plot.box);
	for (size_t i = 0; i < figure->lines.count; i++) {
		double y = plot.box.y + ((double)i + 0.5) * LANE_PITCH;

		canvas_line(canvas, (struct box){plot.box.x, y, plot.box.width}, COLOUR_GRID, 0.5);
		canvas_text(canvas, canvas->width - MARGIN, y, "end note",
			    str_from(format_amount(figure->amounts, lanes[i].total).text),
			    SIZE_MAX);
	}
	for (size_t i = 0; i < figure->rows->count; i++) {
		struct sample sample = sample_at(&plot, i);
		uint32_t lane = figure->line_of[i];

		if (sample.amount >= 0)
			draw_bar(&plot, &lanes[lane], plot.box.y + (double)lane * LANE_PITCH,
				 sample);
	}
	draw_caption(&plot);
}
