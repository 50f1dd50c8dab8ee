// UTF-8 decoding and terminal widths, whatever the locale is.
#pragma once

#include "base/buffer.h"

#define UTF8_INVALID UINT32_MAX
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

// Takes one character off a text that is not empty. What is not UTF-8 yields UTF8_INVALID, once for
// a stray byte or a character that is cut short.
uint32_t utf8_next(struct str *text);

// Appends UTF-16 or UTF-32, whose units have 2 or 4 bytes, as UTF-8. An invalid unit becomes
// U+FFFD. Returns the bytes of a last character that is incomplete.
struct str utf8_from_wide(struct buffer *out, struct str text, size_t unit_bytes,
			  bool is_big_endian);

// The terminal columns that printable text takes.
size_t utf8_width(struct str text);

// The longest start of `text` that fits in `width` columns.
struct str utf8_fit(struct str text, size_t width);
