// The rows of a CSV file as people and spreadsheets save it: separated by commas, semicolons, tabs
// or bars, with or without a "sep=" line, quotes and padding. Every CSV input is read through here.
#pragma once

#include "base/lines.h"

// Valid until the next row.
struct csv_row {
	const struct str *cells; // unquoted, and without the padding around them
	size_t count; // up to the last cell that is not empty; 0 after the last row
	uint64_t line; // where the row starts, from 1
};

struct csv {
	struct lines lines;
	char separator; // 0 until the first row is asked for
	ARRAY(struct str) cells;
	struct buffer unquoted;
};

// Borrows the input, of which nothing may have been read.
void csv_init(struct csv *csv, struct input *input);
void csv_deinit(struct csv *csv);

// The next row that has something in it. A title or a header is a row like any other. A quote that
// is never closed is an error.
struct error *csv_next(struct csv *csv, struct csv_row *row) MUST_USE;

// A cell past the row's end is empty.
static inline struct str csv_cell(const struct csv_row *row, size_t column)
{
	return column < row->count ? row->cells[column] : STR("");
}

// The separator that `csv_next` will use for a file that starts so; see `lines_normalize_head`.
char csv_guess_separator(struct str text);
