#include "base/lines.h"

#include "base/limits.h"
#include "base/utf8.h"

enum { READ_BYTES = 256 << 10 };

void lines_init(struct lines *lines, struct input *input)
{
	*lines = (struct lines){.input = input};
}

void lines_deinit(struct lines *lines)
{
	buffer_deinit(&lines->text);
	buffer_deinit(&lines->wide);
}

// Returns the length of the byte order mark.
static size_t detect_encoding(struct lines *lines, struct str head)
{
	lines->encoding = str_starts(head, "\xff\xfe")   ? TEXT_UTF16_LE
			  : str_starts(head, "\xfe\xff") ? TEXT_UTF16_BE
							 : TEXT_UTF8;
	if (lines->encoding != TEXT_UTF8)
		return 2;
	return str_starts(head, "\xef\xbb\xbf") ? 3 : 0;
}

// Converts `bytes`, and keeps an incomplete character for the next call.
static void append_utf16(struct lines *lines, struct str bytes)
{
	struct buffer *wide = &lines->wide;

	buffer_str(wide, bytes);

	struct str rest = utf8_from_wide(&lines->text, buffer_view(wide), 2,
					 lines->encoding == TEXT_UTF16_BE);

	memmove(wide->data, rest.data, wide->length = rest.length);
}

// Turns the raw bytes at `text.data + start` into UTF-8 whose lines end in "\n".
static void decode_from(struct lines *lines, size_t start)
{
	struct buffer *text = &lines->text;
	struct str raw = str_skip(buffer_view(text), start);
	size_t mark = lines->encoding == TEXT_UNSEEN ? detect_encoding(lines, raw) : 0;

	if (lines->encoding != TEXT_UTF8) {
		text->length = start;
		append_utf16(lines, str_skip(raw, mark));
	} else if (mark) {
		memmove(text->data, text->data + mark, text->length -= mark);
	}

	struct str fresh = str_skip(buffer_view(text), start);

	// A CR is a line end only in a file that has no LF: otherwise it may be part of a name.
	if (!lines->line_end)
		lines->line_end =
			str_contains(fresh, "\r") && !str_contains(fresh, "\n") ? '\r' : '\n';
	for (size_t i = start; lines->line_end == '\r' && i < text->length; i++)
		if (text->data[i] == '\r')
			text->data[i] = '\n';
}

static void add_slack(struct buffer *text)
{
	memset(buffer_reserve(text, LINE_SLACK), 0, LINE_SLACK);
}

struct error *lines_too_long(const struct lines *lines)
{
	struct error *err =
		lines->number ? error_at_line(lines->number + 1, "the line is longer than 1 MB")
			      : error_create(ERR_BAD_DATA, "a line is longer than 1 MB");

	return error_remedy(error_in_file(err, input_name(lines->input)),
			    "Check that this is the text file that you meant.");
}

// Reads more behind the unfinished line at `at`.
static struct error *refill(struct lines *lines)
{
	struct buffer *text = &lines->text;
	size_t kept = text->length - lines->at, got;

	lines->met_long_line = kept > LIMIT_LINE_BYTES;
	if (lines->met_long_line)
		return lines_too_long(lines);
	if (lines->at)
		memmove(text->data, text->data + lines->at, kept);
	text->length = kept;
	lines->at = 0;
	TRY(input_read(lines->input, buffer_reserve(text, READ_BYTES + LINE_SLACK), READ_BYTES,
		       &got));
	text->length += got;
	lines->at_end = got < READ_BYTES;
	decode_from(lines, kept);
	add_slack(text);
	return NULL;
}

struct error *lines_next(struct lines *lines, struct str *line)
{
	for (;;) {
		struct str rest =
			str_skip((struct str){lines->text.data, lines->text.length}, lines->at);
		const char *end = rest.length ? memchr(rest.data, '\n', rest.length) : NULL;

		if (!end && !lines->at_end) {
			TRY(refill(lines));
			continue;
		}
		if (!rest.length) {
			*line = STR_UNKNOWN;
			return NULL;
		}
		if (end)
			rest.length = (size_t)(end - rest.data);
		lines->at += rest.length + (end != NULL);
		lines->unterminated = !end;
		lines->number++;
		while (str_ends(rest, "\r"))
			rest.length--;
		*line = rest;
		return NULL;
	}
}

struct error *lines_next_chunk(struct lines *lines, struct buffer *into)
{
	const char *last_end = NULL;

	while (!last_end && !lines->at_end) {
		TRY(refill(lines));
		last_end = memrchr(lines->text.data, '\n', lines->text.length);
		// A zeroed part of a file may be longer than any line.
		while (!last_end && lines->text.length > LIMIT_LINE_BYTES / 2 &&
		       !memcmp(lines->text.data + lines->text.length - 4, "\0\0\0", 4))
			lines->text.length -= 2;
	}

	// The caller gets our buffer and we get theirs, so only the unfinished line is copied.
	struct buffer full = lines->text;
	size_t whole = lines->at_end ? full.length : (size_t)(last_end - full.data) + 1;

	lines->text = *into;
	lines->text.length = 0;
	buffer_str(&lines->text, str_skip((struct str){full.data, full.length}, whole));
	full.length = whole;
	add_slack(&full);
	*into = full;
	return NULL;
}

void lines_normalize_head(struct str head, struct buffer *into)
{
	CLEANUP(lines_deinit) struct lines lines = {0};

	buffer_str(&lines.text, head);
	decode_from(&lines, 0);
	buffer_str(into, buffer_view(&lines.text));
}
