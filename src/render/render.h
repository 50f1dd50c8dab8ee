// Turns a result into output. Renderers know tables, and nothing of traces or analyses.
#pragma once

#include "base/buffer.h"
#include "table/result.h"

// Of each table, in text, unless --top says otherwise.
enum { TEXT_ROWS = 20 };

// How a result is to be shown.
struct presentation {
	const struct output_format *format;
	const char *table; // only this one; NULL for the format's default
	int64_t top; // at most so many rows of each table; UNKNOWN for the format's default
	const char *sorted_by; // a column that text output must then show; or NULL
	size_t width; // of the terminal
	bool colour;
};

struct renderer {
	struct row_sink sink; // for a streamed table; first, so that it leads back here
	struct presentation how;
	struct buffer *out;
	int64_t streamed_rows;
	struct buffer scratch;
};

struct output_format {
	const char *name;

	// Writes one row of a streamed table, and before the first whatever must precede it. NULL
	// in a format that needs the whole table.
	void (*stream_row)(struct renderer *renderer, const struct table *table,
			   const union cell *row);

	// Writes the rest. ERR_USAGE if the result has nothing to show in this format.
	struct error *(*write)(struct renderer *renderer, const struct result *result);
};

extern const struct output_format text_format, json_format, csv_format, svg_format, folded_format;

// Every format, ending in NULL.
extern const struct output_format *const output_formats[];

// NULL if there is none of that name.
const struct output_format *output_format_find(const char *name);

void renderer_init(struct renderer *renderer, const struct presentation *how, struct buffer *out);
void renderer_deinit(struct renderer *renderer);

// Lets `result` stream a table through this renderer, where the format can do that.
void renderer_offer_sink(struct renderer *renderer, struct result *result);

static inline struct error *renderer_write(struct renderer *renderer, const struct result *result)
{
	return renderer->how.format->write(renderer, result);
}

// For the formats. Whether a table is to be written; the one that a single-table format writes; and
// how many of a table's rows, given the format's default.
bool renderer_shows(const struct renderer *renderer, const struct table *table);
const struct table *renderer_single_table(const struct renderer *renderer,
					  const struct result *result);
size_t renderer_row_limit(const struct renderer *renderer, size_t rows, size_t default_limit);
