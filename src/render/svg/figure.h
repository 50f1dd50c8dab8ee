// Rows of a table as a chart sees them: lines, series, and an amount where the two meet.
#pragma once

#include "base/intern.h"
#include "render/svg/axis.h"

struct series {
	struct str label;
	uint32_t colour;
	bool is_muted;
	double total;
	double hidden; // the amount in rows that are not drawn
};

struct point {
	uint32_t line, series;
	double amount; // finite, and not negative
};

typedef ARRAY(size_t) index_list;

struct figure {
	const struct chart_spec *spec;
	const struct table *table;
	const index_list *rows; // of the table
	uint32_t *line_of; // for each of those
	const struct column *amounts; // NULL if no amount is known; there are then no points
	const struct column *across; // NULL where each series is a column
	ARRAY(struct str) lines; // their labels
	ARRAY(struct series) series; // numbers in rising order; text by falling total
	ARRAY(struct point) points; // by line, then series; none where the amount is null
	size_t limit; // on the lines that are drawn
	struct intern labels;
	struct buffer tooltip;
};

// The indexes of the columns that a spec lists and the table has. The caller frees the items.
index_list chart_columns(const struct table *table, const char *names);

// Those whose values each get a chart of their own: `trace`, if there are several, and `apart`.
index_list chart_section_columns(const struct table *table);

// What people call a column, and a cell as they read it.
const char *chart_heading(const struct column *column);
void chart_write_cell(struct buffer *out, const struct column *column, union cell cell);

void figure_init(struct figure *figure, const struct table *table, const index_list *rows,
		 int64_t top);
void figure_deinit(struct figure *figure);

// Drops the lines past the limit, and returns how many they were.
size_t figure_cut(struct figure *figure);

// "LINE, SERIES: AMOUNT", valid until the next call.
struct str figure_tooltip(struct figure *figure, const struct point *point);

// Writes the lines' labels, `pitch` apart from `y` down, and returns where the plot may start.
double figure_draw_labels(const struct figure *figure, struct canvas *canvas, double y,
			  double pitch);

// The series' colours, which take a line of the page or more.
void draw_legend(const struct figure *figure, struct canvas *canvas);

// The kinds. Each draws a figure that has points, from `canvas->y` down.
void draw_bars(struct figure *figure, struct canvas *canvas); // stacked, grouped or ranges
void draw_heat_map(struct figure *figure, struct canvas *canvas);
void draw_shares(struct figure *figure, struct canvas *canvas);
void draw_flame(struct figure *figure, struct canvas *canvas);
void draw_time_series(struct figure *figure, struct canvas *canvas);
void draw_waterfall(struct figure *figure, struct canvas *canvas);
