// How a table is drawn. A spec only names columns; src/render/svg does the rest. Lists of columns
// are separated by spaces, and a column that the table does not have is skipped, so one spec serves
// a table whose columns depend on the options.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum chart_kind {
	CHART_NONE,
	CHART_STACKED_BARS, // a bar for each line, with a segment for each series
	CHART_GROUPED_BARS, // a bar for each line and series
	CHART_RANGES, // a mark for each series, joined by a line: min, median, p99, max
	CHART_HEAT_MAP, // a cell for each line and series
	CHART_SHARES, // the largest lines and "others" as one bar: of all series, then of each
	CHART_FLAME, // `labels` is one column of frames joined by ';', root first
	CHART_TIME_SERIES, // a plot for each line, with a mark for each row at its `time`
	CHART_WATERFALL, // a lane for each line, with a bar for each row from its `time` on
};

#define CHART_EVERY_LINE SIZE_MAX

struct chart_spec {
	enum chart_kind kind;
	const char *title; // if not the table's

	// The columns that name a line; by default the keys, less `across` and `apart`. Lines keep
	// the table's order.
	const char *labels;

	// Without `across`, each row is a line and each of `values` is a series. With it, and
	// always in shares and flames, rows that agree in their labels make one line, each value of
	// the column `across` is a series, and a row's amount is the first of `values` that is not
	// null.
	const char *values, *across;
	const char *muted; // further series, drawn in grey: idle or unknown time
	const char *apart; // each value of this column gets a chart of its own: the event
	const char *axis; // what is measured; durations and shares bring their own unit

	// Time series and waterfalls, whose rows are in time order within a line.
	const char *time;
	const char *threshold; // time series only: a column that is drawn as a rule across the plot

	// Shares only. Amounts are divided by their sum, unless the column is a share already. Rows
	// in which the boolean column `hidden` is true count towards that sum and are not drawn.
	const char *hidden;
	size_t label_width; // where a legend's labels are cut, if not at the edge

	size_t limit; // lines drawn without --top; by default 30, or 16 in shares
	bool log_scale; // grouped bars and ranges; amounts of zero are left out
	bool is_inverted; // flames only: stacks start at their leaves, and hang from the top
	const char *baseline; // flames only: colours show the change from this column's amounts
	bool is_preferred; // without --table, drawn in place of the main table if it has rows
};
