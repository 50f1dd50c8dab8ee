// The text in chunks of whole lines, with the ordinary ones already parsed. That is most of the
// work and needs nothing from other lines, so several threads share it. The parser does the rest in
// order.
#pragma once

#include "base/lines.h"
#include "base/pipeline.h"
#include "readers/text/parser.h"

enum { CHUNK_SLOTS = 8 };

// What a slot knows of one spelling of an event's name.
struct chunk_type {
	struct payload_plan plan;
	bool is_wanted; // it has arguments, and they are requested
	struct text_type *type; // the parser's, once it has met a line with this
};

// A line that is an event's, whatever stands before it.
struct parsed_line {
	const char *start, *next; // of this line, and of the one after it
	struct head head;
	struct chunk_type *type; // NULL if there are too many; then the rest is not set
	struct record *record;
	int form; // as `last_form` of the plan
	bool is_decoded; // what `payload_decode` said, if the type is wanted
	bool ends_in_bracket;
};

struct chunk {
	struct buffer text;
	struct arena records;
	ARRAY(struct parsed_line) lines;
	bool has_zeros, is_last;
	bool is_ahead; // otherwise the parser is quicker to do it all in one pass
	struct error *failure;

	struct intern names[SHAPE_RETURN + 1];
	ARRAY(struct chunk_type *) types[SHAPE_RETURN + 1];
	struct arena plans;
	struct head_memo memo;
};

struct chunks {
	struct lines lines;
	struct layout layout;
	kind_set kinds;
	struct pipeline pipeline;
	struct chunk slots[CHUNK_SLOTS];
};

// They start zeroed, and must not move afterwards.
void chunks_init(struct chunks *chunks, const struct trace *trace, struct layout layout);
void chunks_deinit(struct chunks *chunks);

// The chunk is the caller's until the next call, and its text and records may be swapped for
// others. `line_number` is that of the line before it, for an error.
struct error *chunks_next(struct chunks *chunks, uint64_t line_number, struct chunk **out) MUST_USE;

// Passes over a chunk, even one that has a `failure`.
struct chunk *chunks_skip(struct chunks *chunks);

// Takes the next line off `*at`, without the blanks at its end. False if it has no line end.
static inline bool chunk_split_line(const char **at, const char *end, struct str *line)
{
	const char *line_end = memchr(*at, '\n', (size_t)(end - *at));

	*line = scan_span(*at, line_end ? line_end : end);
	*at += line->length + (line_end != NULL);
	while (line->length && is_space(line->data[line->length - 1]))
		line->length--;
	return line_end;
}
