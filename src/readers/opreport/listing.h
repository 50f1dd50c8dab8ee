// The text that OProfile's `opreport -l` and `opreport -c` print. docs/formats/opreport.md lists
// the layouts.
#pragma once

#include "base/lines.h"
#include "trace/trace.h"

// One "samples %" pair.
struct opreport_column {
	int32_t cpu; // from its "Samples on CPU" line; NO_ID for "all", or without one
	bool is_labelled; // it has such a line
	struct str event; // unknown if the text does not say
	int64_t period; // of each sample, or UNKNOWN
};

// Valid until the next row.
struct opreport_row {
	const int64_t *counts; // one for each column; NULL after the last row
	struct str image, application; // each is unknown if the layout has no such column
	struct str symbol; // as printed, "(no symbols)" too
};

struct opreport {
	ARRAY(struct opreport_column) columns;
	bool has_event_columns; // there are several, and each counts another event
	bool has_other_columns; // they are threads or unit masks, and not CPUs

	struct trace *trace; // borrowed, or NULL
	struct lines lines;
	struct buffer line;
	bool has_vma, has_location, has_image, has_application;
	bool is_accumulated, is_call_graph;
	int64_t *counts;
	int64_t bad_lines;
	struct arena arena;
};

bool opreport_detect(struct str head);

// Reads up to the header line. Rows that cannot be read are skipped and counted, in `trace` too if
// there is one. `opreport_deinit` is due even after a failure.
struct error *opreport_init(struct opreport *report, struct input *input, struct trace *trace)
	MUST_USE;
void opreport_deinit(struct opreport *report);

// Of a call graph, only the rows with a symbol's own count.
struct error *opreport_next(struct opreport *report, struct opreport_row *row) MUST_USE;

// The program that a row belongs to, or unknown.
static inline struct str opreport_application(const struct opreport_row *row)
{
	return row->application.data ? row->application : row->image;
}
