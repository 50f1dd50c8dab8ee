// Long runs of integers as text that is safe in JSON and in a page: five bits to a base64 digit,
// lowest first, and a sixth bit that says more follow. web/src/data/packed.ts reads it.
#pragma once

#include "base/buffer.h"

static inline void pack_uint(struct buffer *out, uint64_t value)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	enum { MOST_DIGITS = 13 };
	char *at = buffer_reserve(out, MOST_DIGITS);

	for (; value >= 32; value >>= 5)
		*at++ = digits[32 | (value & 31)];
	*at++ = digits[value];
	buffer_advance_to(out, at);
}

// The sign goes in the lowest bit. `value` is not UNKNOWN.
static inline void pack_int(struct buffer *out, int64_t value)
{
	pack_uint(out, value < 0 ? (uint64_t)-value * 2 - 1 : (uint64_t)value * 2);
}
