// Parses the lines that are an event's whatever stands before them. That is most of the work on a
// text, and needs nothing from other lines, so each thread has a line parser of its own.
#pragma once

#include "readers/text/parser.h"

// What a line parser knows of one spelling of an event's name.
struct chunk_type {
	struct payload_plan plan;
	struct str name;
	bool is_wanted; // it has arguments, and they are requested

	char gap[64]; // the rest is the parser's, on another thread
	struct text_type *type; // once it has met a line with this
	bool is_plain; // once it has found that such lines need no more than the usual
};

struct parsed_line {
	const char *start, *next; // of this line, and of the one after it
	struct head head;
	struct chunk_type *type; // NULL if there are too many; then the rest is not set
	struct record *record;
	int form; // as `last_form` of the plan
	bool is_decoded; // what `payload_decode` said, if the type is wanted
	bool ends_in_bracket;

	// So many parsed lines back is the last of its task, if that has the same name and pid; or
	// 0.
	uint16_t same_name_back;
};

typedef ARRAY(struct parsed_line) parsed_lines;

// Starts zeroed, but for the layout and the kinds. What it makes points into it.
struct line_parser {
	struct layout layout;
	kind_set kinds; // that are to be decoded

	struct intern names[SHAPE_RETURN + 1];
	ARRAY(struct chunk_type *) types[SHAPE_RETURN + 1];
	struct arena plans;
	struct head_templates heads;
	struct templates *events; // made at first need

	// By a tid's low bits: the index of the last line that named such a task. It may be stale.
	uint32_t namers[1024];
};

void line_parser_deinit(struct line_parser *parser);

// Whether the lines of such a text can be parsed apart from each other.
bool layout_has_plain_lines(const struct layout *layout);

// Appends to `lines`. The text is whole lines without a NUL, and has LINE_SLACK behind it.
void line_parser_run(struct line_parser *parser, struct str all, parsed_lines *lines,
		     struct arena *records);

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
