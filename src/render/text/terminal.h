// The pieces that text output is made of: styles, padded and wrapped text, cells and bars.
#pragma once

#include "render/render.h"

// Rows that text output shows unless --top says otherwise.
enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_ACCENT };
enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

// Switches the style of what follows, if there is colour.
void terminal_style(const struct renderer *renderer, enum style style);

// Writes printable text in exactly `width` columns, cutting it with an ellipsis if need be.
void terminal_pad(struct buffer *out, struct str text, size_t width, enum alignment alignment);

// Ends a line without its trailing spaces.
void terminal_end_line(struct buffer *out);

// Escapes `text` and writes it as lines of at most `width` columns, starting at column `at`. Later
// lines are indented by `indent`. A word is never split.
void terminal_wrap(struct buffer *out, struct str text, size_t at, size_t indent, size_t width);

// Longer lines of sentences are hard to read, however wide the terminal is.
static inline size_t prose_width(const struct renderer *renderer)
{
	return MIN(renderer->how.width, 100);
}

// A bar of `width` columns, filled to `share` in eighths of a column.
void terminal_bar(const struct renderer *renderer, double share, size_t width);

// Appends a cell as people read it: printable, with scaled units, and "-" for null.
void terminal_cell(struct buffer *out, const struct column *column, union cell cell);

static inline const char *column_heading(const struct column *column)
{
	return column->heading ? column->heading : column->name;
}

// "... and 12 more rows", if `hidden` is any.
void terminal_more(const struct renderer *renderer, size_t hidden, size_t total, const char *noun);

// The views of a table; see `enum text_view`.
void view_rows(const struct renderer *renderer, const struct table *table);
void view_record(const struct renderer *renderer, const struct table *table);
void view_histogram(const struct renderer *renderer, const struct table *table);
void view_grid(const struct renderer *renderer, const struct table *table);
void view_tree(const struct renderer *renderer, const struct table *table);
void view_prose(const struct renderer *renderer, const struct table *table);
void view_timeline(const struct renderer *renderer, const struct table *table);
void view_streamed_row(struct renderer *renderer, const struct table *table, const union cell *row);
