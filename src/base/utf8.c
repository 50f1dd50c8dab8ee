#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

#include "base/ascii.h"
#include "base/fatal.h"

uint32_t utf8_next(struct str *text)
{
	const uint8_t *bytes = (const uint8_t *)text->data;
	int32_t point;
	ssize_t length = utf8proc_iterate(bytes, (ssize_t)text->length, &point);

	// The kernel cuts names at any byte, and what is left of a character counts as one.
	if (length < 0)
		for (length = 1; length + 1 < utf8proc_utf8class[bytes[0]] &&
				 (size_t)length < text->length && (bytes[length] & 0xc0) == 0x80;)
			length++;
	*text = str_skip(*text, (size_t)length);
	return point < 0 ? UTF8_INVALID : (uint32_t)point;
}

struct str utf8_from_wide(struct buffer *out, struct str text, size_t unit_bytes,
			  bool is_big_endian)
{
	SCOPED_FREE char *encoding =
		xformat("UTF-%zu%s", unit_bytes * 8, is_big_endian ? "BE" : "LE");
	iconv_t converter = iconv_open("UTF-8", encoding);
	char *next = (char *)text.data;
	size_t left = text.length;

	if ((intptr_t)converter == -1)
		fatal("the C library cannot convert UTF-16 or UTF-32 here",
		      "Install its gconv modules, or save the file as UTF-8.");
	while (left) {
		size_t room = 2 * left;
		char *end = buffer_reserve(out, room);
		bool is_invalid =
			iconv(converter, &next, &left, &end, &room) == SIZE_MAX && errno == EILSEQ;

		buffer_advance_to(out, end);
		if (!is_invalid)
			break;
		buffer_text(out, UTF8_REPLACEMENT);
		next += unit_bytes;
		left -= unit_bytes;
	}
	iconv_close(converter);
	return (struct str){next, left};
}

static size_t point_width(uint32_t point)
{
	return point == UTF8_INVALID ? 1 : (size_t)utf8proc_charwidth((int32_t)point);
}

size_t utf8_width(struct str text)
{
	size_t width = 0;

	if (ascii_is_plain(text, ""))
		return text.length;
	while (text.length)
		width += point_width(utf8_next(&text));
	return width;
}

struct str utf8_fit(struct str text, size_t width)
{
	size_t fitting = 0, used = 0;

	for (struct str rest = text; rest.length; fitting = text.length - rest.length)
		if ((used += point_width(utf8_next(&rest))) > width)
			break;
	return str_head(text, fitting);
}
