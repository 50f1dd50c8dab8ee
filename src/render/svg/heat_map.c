#include "render/svg/figure.h"

enum { PITCH = 20, NARROWEST_CELL = 4, WIDEST_CELL = 72, HEADING_COLUMNS = 12 };

// Labels every series, or every second, fourth or eighth, as there is room.
static void draw_headings(const struct figure *figure, struct canvas *canvas, struct box cell)
{
	double widest = 0;
	size_t stride = 1;

	ARRAY_EACH(series, figure->series)
		widest = fmax(widest, canvas_text_width(canvas, series->label));
	while ((double)stride * cell.width < fmin(widest, HEADING_COLUMNS * CHAR_WIDTH) + 6)
		stride *= 2;
	if (figure->across)
		canvas_text(canvas, cell.x - 10, cell.y - 12, "end note",
			    str_from(chart_heading(figure->across)), SIZE_MAX);
	for (size_t i = 0; i < figure->series.count; i += stride) {
		double x = cell.x + ((double)i + 0.5) * cell.width;

		canvas_text(canvas, x, cell.y - 12, "middle note", figure->series.items[i].label,
			    HEADING_COLUMNS);
		canvas_line(canvas, (struct box){x, cell.y - 4, 0, 3}, COLOUR_RULE, 1);
	}
}

void draw_heat_map(struct figure *figure, struct canvas *canvas)
{
	const char *name = figure->spec->axis ? figure->spec->axis : chart_heading(figure->amounts);
	double most = 0, columns = (double)figure->series.count;

	ARRAY_EACH(point, figure->points)
		most = fmax(most, point->amount);
	canvas_colour_scale(canvas, name, STR("0"),
			    str_from(format_amount(figure->amounts, most).text));

	struct box origin = {.y = canvas->y + 24, .height = PITCH - 1};

	origin.x = figure_draw_labels(figure, canvas, origin.y, PITCH);
	origin.width = floor((PAGE_WIDTH - MARGIN - origin.x) / columns);
	origin.width = fmin(fmax(origin.width, NARROWEST_CELL), WIDEST_CELL);
	canvas->width = fmax(canvas->width, origin.x + columns * origin.width + MARGIN);
	draw_headings(figure, canvas, origin);
	for (size_t line = 0; line < figure->lines.count; line++)
		canvas_box(canvas,
			   (struct box){origin.x, origin.y + (double)line * PITCH,
					columns * origin.width, origin.height},
			   0xf5f5f5, STR_UNKNOWN);
	ARRAY_EACH(point, figure->points) {
		uint32_t colour = colour_of_level(most > 0 ? point->amount / most : 0);
		struct box cell = {origin.x + point->series * origin.width,
				   origin.y + (double)point->line * PITCH,
				   origin.width - (origin.width >= 8), origin.height};

		canvas_box(canvas, cell, colour, figure_tooltip(figure, point));
		if (origin.width >= 52)
			canvas_caption(canvas, cell, colour,
				       format_amount(figure->amounts, point->amount).text);
	}
	canvas->y = origin.y + (double)figure->lines.count * PITCH + 12;
}
