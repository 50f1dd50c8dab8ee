// UTF-8 decoding and terminal widths, whatever the locale is.
#pragma once

#include "base/str.h"

#define UTF8_INVALID UINT32_MAX

// Takes one character off a text that is not empty. What is not UTF-8 yields UTF8_INVALID, once for
// a stray byte or a character that is cut short.
uint32_t utf8_next(struct str *text);

// Writes up to four bytes and returns how many.
size_t utf8_encode(uint32_t point, char *out);

// The terminal columns that printable text takes.
size_t utf8_width(struct str text);

// The longest start of `text` that fits in `width` columns.
struct str utf8_fit(struct str text, size_t width);
