// The integers of protobuf, Thrift and Parquet: seven bits to a byte, the lowest first.
#pragma once

#include "base/buffer.h"

enum { VARINT_BYTES = 10 };

static inline char *varint_put(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at++ = (char)value;
	return at;
}

// Only for what `varint_put` wrote: it checks nothing.
static inline uint64_t varint_take(const char **at)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = (uint8_t) * (*at)++;

		value |= (uint64_t)(byte & 127) << shift;
		if (byte < 128)
			return value;
	}
}

static inline void varint_write(struct buffer *out, uint64_t value)
{
	buffer_advance_to(out, varint_put(buffer_reserve(out, VARINT_BYTES), value));
}

// Zigzag: 0, -1, 1, -2 become 0, 1, 2, 3.
static inline void varint_write_signed(struct buffer *out, int64_t value)
{
	varint_write(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}
