#include "base/escape.h"

#include <unistd.h>

#include "base/ascii.h"
#include "base/utf8.h"

// Writes one character that is not plain. `point` is UTF8_INVALID for a stray byte.
typedef void rewrite_fn(struct buffer *out, uint32_t point, struct str bytes);

// Copies runs of plain ASCII, and passes every other character to `rewrite`.
static inline void escape(struct buffer *out, struct str text, bool (*is_plain)(unsigned char),
			  rewrite_fn *rewrite)
{
	while (text.length) {
		size_t run = 0;

		while (run < text.length && is_plain((unsigned char)text.data[run]))
			run++;
		buffer_write(out, text.data, run);
		if (run == text.length)
			return;

		struct str start = text = str_skip(text, run);
		uint32_t point = utf8_next(&text);

		rewrite(out, point, str_head(start, start.length - text.length));
	}
}

static bool is_printable(unsigned char c)
{
	return c >= ' ' && c <= '~';
}

static bool is_control(uint32_t point)
{
	return point < ' ' || (point >= 0x7f && point < 0xa0);
}

// Line separators, and the marks that make a terminal show text in another order than it has.
static bool moves_text(uint32_t point)
{
	return point == 0x061c || point == 0x200e || point == 0x200f ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

static void rewrite_utf8(struct buffer *out, uint32_t point, struct str bytes)
{
	buffer_str(out, point == UTF8_INVALID ? STR(UTF8_REPLACEMENT) : bytes);
}

void escape_utf8(struct buffer *out, struct str text)
{
	escape(out, text, is_printable, rewrite_utf8);
}

static bool is_plain_json(unsigned char c)
{
	return is_printable(c) && c != '"' && c != '\\' && c != '<';
}

static void rewrite_json(struct buffer *out, uint32_t point, struct str bytes)
{
	if (point == '"' || point == '\\') {
		buffer_char(out, '\\');
		buffer_str(out, bytes);
	} else if (point == '<' || is_control(point) || moves_text(point)) {
		buffer_format(out, "\\u%04x", point);
	} else {
		rewrite_utf8(out, point, bytes);
	}
}

void escape_json(struct buffer *out, struct str text)
{
	if (ascii_is_plain(text, "\"\\<")) {
		char *at = buffer_reserve(out, text.length + 2);

		*at = '"';
		*ascii_put(at + 1, text) = '"';
		out->length += text.length + 2;
		return;
	}
	buffer_char(out, '"');
	escape(out, text, is_plain_json, rewrite_json);
	buffer_char(out, '"');
}

static bool is_plain_csv(unsigned char c)
{
	return is_printable(c) && c != '"';
}

static rewrite_fn rewrite_terminal;

// A file gets the exact text, and a terminal no control codes.
static void rewrite_csv(struct buffer *out, uint32_t point, struct str bytes)
{
	if (point == '"')
		buffer_text(out, "\"\"");
	else if ((is_control(point) || moves_text(point)) && out->file && isatty(out->fd))
		rewrite_terminal(out, point, bytes);
	else
		rewrite_utf8(out, point, bytes);
}

void escape_csv(struct buffer *out, struct str text)
{
	bool is_plain = ascii_is_plain(text, ",\""), quoted = false;

	for (size_t i = 0; !is_plain && i < text.length && !quoted; i++)
		quoted = text.data[i] == ',' || text.data[i] == '"' || text.data[i] == '\n' ||
			 text.data[i] == '\r';
	if (quoted)
		buffer_char(out, '"');
	if (text.length && text.data[0] && strchr("=+-@\t\r", text.data[0]))
		buffer_char(out, '\'');
	if (is_plain)
		buffer_str(out, text);
	else
		escape(out, text, is_plain_csv, rewrite_csv);
	if (quoted)
		buffer_char(out, '"');
}

static bool is_plain_xml(unsigned char c)
{
	return is_printable(c) && c != '<' && c != '>' && c != '&' && c != '"' && c != '\'';
}

static void rewrite_xml(struct buffer *out, uint32_t point, struct str bytes)
{
	if (point == '<')
		buffer_text(out, "&lt;");
	else if (point == '>')
		buffer_text(out, "&gt;");
	else if (point == '&')
		buffer_text(out, "&amp;");
	else if (point == '"' || point == '\'' || point == '\n' || point == '\t')
		buffer_format(out, "&#%u;", point);
	else if (is_control(point) || moves_text(point) || point == 0xfffe || point == 0xffff)
		buffer_text(out, UTF8_REPLACEMENT);
	else
		rewrite_utf8(out, point, bytes);
}

void escape_xml(struct buffer *out, struct str text)
{
	escape(out, text, is_plain_xml, rewrite_xml);
}

static bool is_unprintable(uint32_t point)
{
	return point == UTF8_INVALID || is_control(point) || moves_text(point);
}

static void write_bytes(struct buffer *out, struct str bytes)
{
	for (size_t i = 0; i < bytes.length; i++)
		buffer_format(out, "\\x%02x", (unsigned char)bytes.data[i]);
}

static void rewrite_terminal(struct buffer *out, uint32_t point, struct str bytes)
{
	if (point == '\n')
		buffer_text(out, "\\n");
	else if (point == '\t')
		buffer_text(out, "\\t");
	else if (is_unprintable(point))
		write_bytes(out, bytes);
	else
		buffer_str(out, bytes);
}

void escape_terminal(struct buffer *out, struct str text)
{
	if (ascii_is_plain(text, ""))
		buffer_str(out, text);
	else
		escape(out, text, is_printable, rewrite_terminal);
}

static bool is_plain_quoted(unsigned char c)
{
	return is_printable(c) && c != '\'';
}

static void rewrite_shell(struct buffer *out, uint32_t point, struct str bytes)
{
	if (point == '\'') {
		buffer_text(out, "'\\''");
	} else if (is_unprintable(point)) {
		buffer_text(out, "'$'");
		write_bytes(out, bytes);
		buffer_text(out, "''");
	} else {
		buffer_str(out, bytes);
	}
}

void escape_shell(struct buffer *out, struct str text)
{
	bool bare = text.length > 0;

	for (size_t i = 0; i < text.length && bare; i++)
		bare = is_word(text.data[i]) || (text.data[i] && strchr("-./:,@%+", text.data[i]));
	if (bare) {
		buffer_str(out, text);
		return;
	}
	buffer_char(out, '\'');
	escape(out, text, is_plain_quoted, rewrite_shell);
	buffer_char(out, '\'');
}

static bool is_plain_pattern(unsigned char c)
{
	return is_printable(c) && !strchr("\\^$.|?*+()[]{}", c);
}

static void rewrite_pattern(struct buffer *out, uint32_t point, struct str bytes)
{
	if (is_unprintable(point)) {
		write_bytes(out, bytes);
		return;
	}
	if (point < 0x80)
		buffer_char(out, '\\');
	buffer_str(out, bytes);
}

void escape_pattern(struct buffer *out, struct str text)
{
	escape(out, text, is_plain_pattern, rewrite_pattern);
}
