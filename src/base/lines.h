// The lines of a text as people save it: LF, CRLF or CR, with or without a byte order mark, in
// UTF-8 or UTF-16. Every text input is read through here.
#pragma once

#include "base/input.h"

// Bytes that may be read past the end of any line, so that a parser can load whole vectors.
enum { LINE_SLACK = 192 };

struct lines {
	uint64_t number; // of the line last returned, from 1
	bool unterminated; // that line is the last, and has no line end

	struct input *input; // borrowed
	struct buffer text, wide; // UTF-8 to be split; UTF-16 to be converted
	size_t at;
	char line_end;
	enum { TEXT_UNSEEN, TEXT_UTF8, TEXT_UTF16_LE, TEXT_UTF16_BE } encoding;
	bool at_end, met_long_line;
};

void lines_init(struct lines *lines, struct input *input);
void lines_deinit(struct lines *lines);

// The next line without its end, valid until the next call; unknown after the last. A line longer
// than LIMIT_LINE_BYTES is an error.
struct error *lines_next(struct lines *lines, struct str *line) MUST_USE;

// For parsers that work on many lines at once. Replaces the content of `into` with the next few
// hundred kilobytes of whole lines, each ending in "\n" (perhaps "\r\n") except an unterminated
// last one. It is empty at the end. `number` is not advanced.
struct error *lines_next_chunk(struct lines *lines, struct buffer *into) MUST_USE;

// The error for the line after `number`.
struct error *lines_too_long(const struct lines *lines) MUST_USE;

// Appends the start of a file as UTF-8 without a byte order mark and with "\n" for a lone CR, so
// that a reader's probe sees what `lines_next` will.
void lines_normalize_head(struct str head, struct buffer *into);
