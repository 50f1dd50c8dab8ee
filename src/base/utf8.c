#include "base/utf8.h"

#include "base/ascii.h"
#include "base/memory.h"

uint32_t utf8_next(struct str *text)
{
	const unsigned char *bytes = (const unsigned char *)text->data;
	unsigned lead = bytes[0];

	if (lead < 0xc2 || lead > 0xf4) {
		*text = str_skip(*text, 1);
		return lead < 0x80 ? lead : UTF8_INVALID;
	}

	// The second byte's range rules out overlong forms, surrogates and points past U+10FFFF.
	unsigned low = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	unsigned high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2, at = 1;
	uint32_t point = lead & 0x7fU >> length;

	for (; at < length && at < text->length && bytes[at] >= low && bytes[at] <= high; at++) {
		point = point << 6 | (bytes[at] & 0x3f);
		low = 0x80;
		high = 0xbf;
	}
	*text = str_skip(*text, at);
	return at == length ? point : UTF8_INVALID;
}

size_t utf8_encode(uint32_t point, char *out)
{
	size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t at = length - 1; at > 0; at--, point >>= 6)
		out[at] = (char)(0x80 | (point & 0x3f));
	out[0] = (char)(length == 1 ? point : (0xff00U >> length) | point);
	return length;
}

// wcwidth() would need a UTF-8 locale to be installed and loaded; these are the blocks that matter.
static size_t point_width(uint32_t point)
{
	static const struct {
		uint32_t first, last;
		uint8_t width;
	} ranges[] = {
		{0x0300, 0x036f, 0},   {0x0483, 0x0489, 0},   {0x0591, 0x05bd, 0},
		{0x0610, 0x061a, 0},   {0x064b, 0x065f, 0},   {0x0e34, 0x0e3a, 0},
		{0x0e47, 0x0e4e, 0},   {0x1100, 0x115f, 2},   {0x1160, 0x11ff, 0},
		{0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},   {0x200b, 0x200f, 0},
		{0x20d0, 0x20ff, 0},   {0x231a, 0x231b, 2},   {0x26a1, 0x26a1, 2},
		{0x2705, 0x2705, 2},   {0x2728, 0x2728, 2},   {0x274c, 0x274c, 2},
		{0x2b50, 0x2b50, 2},   {0x2e80, 0x303e, 2},   {0x3041, 0x3096, 2},
		{0x3099, 0x309a, 0},   {0x309b, 0xa4cf, 2},   {0xa960, 0xa97f, 2},
		{0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},
		{0xfe20, 0xfe2f, 0},   {0xfe30, 0xfe6f, 2},   {0xfeff, 0xfeff, 0},
		{0xff00, 0xff60, 2},   {0xffe0, 0xffe6, 2},   {0x1f300, 0x1f64f, 2},
		{0x1f680, 0x1f6ff, 2}, {0x1f900, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
	};

	for (size_t i = 0; i < COUNT_OF(ranges) && point >= ranges[i].first; i++)
		if (point <= ranges[i].last)
			return ranges[i].width;
	return 1;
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
