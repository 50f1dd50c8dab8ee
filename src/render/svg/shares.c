// Share bars: one upright bar for each panel, with the largest entry on top and a legend in the
// same order.
#include <stdio.h>

#include "render/svg/figure.h"

enum { PITCH = 18, AXIS_WIDTH = 58, BAR_WIDTH = 44, LEADER_WIDTH = 30, SHORTEST_BAR = 144 };

struct entry {
	uint32_t series, line;
	struct str name;
	double amount;
};

struct panel {
	struct figure *figure;
	struct canvas *canvas;
	const uint32_t *rank_of_line; // over all series, so that an entry keeps its colour
	double x, y, width;
	double whole, drawn, height;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->series != b->series)
		return COMPARE(a->series, b->series);
	return a->amount != b->amount ? COMPARE(b->amount, a->amount)
				      : str_compare(a->name, b->name);
}

static double percent_of(const struct panel *panel, double amount)
{
	return panel->whole > 0 ? 100 * amount / panel->whole : 0;
}

// `above` is the amount of the entries before it.
static void draw_entry(const struct panel *panel, size_t place, double above, struct entry entry,
		       uint32_t colour)
{
	struct canvas *canvas = panel->canvas;
	struct buffer *label = &panel->figure->tooltip;
	double scale = panel->drawn > 0 ? panel->height / panel->drawn : 0;
	struct box segment = {panel->x + AXIS_WIDTH, panel->y + above * scale, BAR_WIDTH,
			      entry.amount * scale};
	double x = segment.x + BAR_WIDTH + LEADER_WIDTH,
	       y = panel->y + ((double)place + 0.5) * PITCH;
	double middle = segment.y + segment.height / 2;
	size_t columns = (size_t)((panel->x + panel->width - x - 24) / CHAR_WIDTH);
	size_t cut = panel->figure->spec->label_width;

	label->length = 0;
	buffer_format(label, "(%.2f%%) ", percent_of(panel, entry.amount));
	buffer_str(label, entry.name);
	canvas_text(canvas, x + 18, y, "", buffer_view(label),
		    cut ? MIN(cut + 1, columns) : columns);
	canvas_box(canvas, (struct box){x, y - 6, 12, 12}, colour, STR_UNKNOWN);
	if (entry.amount <= 0)
		return;
	if (panel->figure->amounts->type != COL_SHARE)
		buffer_format(label, ": %s",
			      format_amount(panel->figure->amounts, entry.amount).text);
	segment.height -= segment.height > 2 ? 0.75 : 0;
	canvas_box(canvas, segment, colour, buffer_view(label));
	canvas_line(canvas,
		    (struct box){x - LEADER_WIDTH + 2, middle, LEADER_WIDTH - 4, y - middle},
		    COLOUR_RULE, 0.75);
}

static void draw_scale(const struct panel *panel)
{
	for (int half = 0; half <= 2; half++) {
		double y = panel->y + panel->height * (1 - half / 2.0);
		char text[32];

		snprintf(text, sizeof(text), "%.3g%%", percent_of(panel, panel->drawn) * half / 2);
		canvas_text(panel->canvas, panel->x + AXIS_WIDTH - 8, y, "end note", str_from(text),
			    SIZE_MAX);
		canvas_line(panel->canvas, (struct box){panel->x + AXIS_WIDTH - 5, y, 4},
			    COLOUR_RULE, 1);
	}
}

// Returns where the panel ends.
static double draw_panel(struct panel panel, const char *title, const struct entry *entries,
			 size_t count, double hidden)
{
	size_t named = MIN(count, panel.figure->limit);
	double above = 0, others = 0;

	for (size_t i = 0; i < count; i++) {
		panel.drawn += entries[i].amount;
		others += i < named ? 0 : entries[i].amount;
	}
	panel.whole = panel.figure->amounts->type == COL_SHARE ? 1 : panel.drawn + hidden;
	panel.height = fmax((double)(named + (others > 0)) * PITCH, SHORTEST_BAR);
	if (title)
		canvas_text(panel.canvas, panel.x, panel.y + 10, "section", str_from(title), 48);
	panel.y += title ? 32 : 10;
	draw_scale(&panel);
	for (size_t i = 0; i < named; i++) {
		draw_entry(&panel, i, above, entries[i],
			   colour_of_category(panel.rank_of_line[entries[i].line]));
		above += entries[i].amount;
	}
	if (others > 0) {
		SCOPED_FREE char *name = xformat("others ( %zu)", count - named);

		draw_entry(&panel, named, above,
			   (struct entry){.name = str_from(name), .amount = others}, COLOUR_OTHERS);
	}
	return panel.y + panel.height + 20;
}

static void draw_each_series(struct panel panel)
{
	struct figure *figure = panel.figure;
	size_t count = figure->points.count, place = 0;
	SCOPED_FREE struct entry *entries = xcalloc(count, sizeof(*entries));

	for (size_t i = 0; i < count; i++) {
		const struct point *point = &figure->points.items[i];

		entries[i] = (struct entry){point->series, point->line,
					    figure->lines.items[point->line], point->amount};
	}
	sort_items(entries, count, sizeof(*entries), compare_entries);
	panel.width /= 2;
	for (size_t first = 0, end = 0; first < count; first = end, place++) {
		const struct series *series = &figure->series.items[entries[first].series];
		SCOPED_FREE char *title =
			xformat("%s %.*s", chart_heading(figure->across), STR_ARGS(series->label));

		while (end < count && entries[end].series == entries[first].series)
			end++;
		panel.x = MARGIN + (place % 2 ? panel.width : 0);
		panel.y = place % 2 ? panel.y : panel.canvas->y;

		double bottom =
			draw_panel(panel, title, entries + first, end - first, series->hidden);

		panel.canvas->y = fmax(panel.canvas->y, bottom);
	}
}

void draw_shares(struct figure *figure, struct canvas *canvas)
{
	SCOPED_FREE uint32_t *ranks = xcalloc(figure->lines.count, sizeof(*ranks));
	SCOPED_FREE struct entry *totals = xcalloc(figure->lines.count, sizeof(*totals));
	struct panel panel = {figure, canvas, ranks, MARGIN, canvas->y, canvas->width - 2 * MARGIN};
	bool has_panels = figure->series.count > 1;
	SCOPED_FREE char *title = NULL;
	size_t count = 0;
	double hidden = 0;

	ARRAY_EACH(point, figure->points) {
		if (!count || totals[count - 1].line != point->line)
			totals[count++] =
				(struct entry){0, point->line, figure->lines.items[point->line]};
		totals[count - 1].amount += point->amount;
	}
	sort_items(totals, count, sizeof(*totals), compare_entries);
	for (size_t i = 0; i < count; i++)
		ranks[totals[i].line] = (uint32_t)i;
	ARRAY_EACH(series, figure->series)
		hidden += series->hidden;
	if (has_panels)
		title = xformat("Every %s", chart_heading(figure->across));
	else if (figure->across)
		title = xformat("%s %.*s", chart_heading(figure->across),
				STR_ARGS(figure->series.items[0].label));
	canvas->y = draw_panel(panel, title, totals, count, hidden);
	if (has_panels)
		draw_each_series(panel);
}
