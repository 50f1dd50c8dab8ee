// Text eight bytes at a time, for output of millions of rows. Byte by byte, `events` spends most of
// its time on digits and on looking for characters to escape.
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

// Some byte's top bit is set if any byte is not printable ASCII, or is one of `special`.
static ALWAYS_INLINE uint64_t ascii_special_bits(uint64_t word, const char *special)
{
	uint64_t odd = word | (word - EACH_BYTE(' ')) | (word + EACH_BYTE(1));
	size_t count = strlen(special);

#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		odd |= (word ^ EACH_BYTE(special[i])) - EACH_BYTE(1);
	return odd;
}

// Whether the text is all printable ASCII, without any character of the literal `special`.
static ALWAYS_INLINE bool ascii_is_plain(struct str text, const char *special)
{
	const uint8_t *bytes = (const uint8_t *)text.data;
	size_t length = text.length;
	uint64_t odd = 0, last = EACH_BYTE('a');

	// The last load overlaps those before it, so that nothing past the end is read.
	if (length >= 8)
		last = load_u64(bytes + length - 8, false);
	else if (length >= 4)
		last = (uint64_t)load_u32(bytes, false) << 32 | load_u32(bytes + length - 4, false);
	else if (length)
		last = last << 24 |
		       (uint32_t)(bytes[0] << 16 | bytes[length / 2] << 8 | bytes[length - 1]);
	for (size_t at = 0; at + 8 < length; at += 8)
		odd |= ascii_special_bits(load_u64(bytes + at, false), special);
	return !((odd | ascii_special_bits(last, special)) & EACH_BYTE(0x80));
}

// The eight digits of a value below 10^8, from 0 to 9 each, with the first in the lowest byte. Each
// step splits every part in two, dividing by 100 and by 10 through a multiplication.
static inline uint64_t ascii_split_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

	return tens | (twos - 10 * tens) << 8;
}

// Writes a value below 10^8 with at least `width` digits, and returns the end. Eight bytes may be
// overwritten.
static inline char *ascii_put_digits(char *at, uint32_t value, unsigned width)
{
	uint64_t digits = ascii_split_digits(value);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << (64 - 8 * width)) / 8;

	digits = (digits | EACH_BYTE('0')) >> (8 * zeros);
	if (HOST_IS_BIG_ENDIAN)
		digits = __builtin_bswap64(digits);
	memcpy(at, &digits, sizeof(digits));
	return at + 8 - zeros;
}

enum { ASCII_UINT_BYTES = 20 };

// Writes a number, and returns its end. ASCII_UINT_BYTES may be overwritten.
static inline char *ascii_put_uint(char *at, uint64_t value)
{
	const uint64_t unit = 100000000;

	if (value < unit)
		return ascii_put_digits(at, (uint32_t)value, 1);

	uint64_t high = value / unit;

	if (high >= unit)
		at = ascii_put_digits(at, (uint32_t)(high / unit), 1);
	at = ascii_put_digits(at, (uint32_t)(high % unit), high >= unit ? 8 : 1);
	return ascii_put_digits(at, (uint32_t)(value % unit), 8);
}

// Copies text, and returns its end. Most is short, and two overlapping moves cost less than a call.
static inline char *ascii_put(char *at, struct str text)
{
	size_t length = text.length;

	if (length > 16) {
		memcpy(at, text.data, length);
	} else if (length >= 8) {
		memcpy(at, text.data, 8);
		memcpy(at + length - 8, text.data + length - 8, 8);
	} else if (length >= 4) {
		memcpy(at, text.data, 4);
		memcpy(at + length - 4, text.data + length - 4, 4);
	} else if (length) {
		at[0] = text.data[0];
		at[length / 2] = text.data[length / 2];
		at[length - 1] = text.data[length - 1];
	}
	return at + length;
}
