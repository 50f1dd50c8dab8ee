// Steps through a line a word at a time. These load up to 16 bytes past `end`, which LINE_SLACK
// allows, but what lies there never changes a result.
#pragma once

#include "readers/text/scan_bytes.h"

static inline unsigned scan_bytes_after_last_set(uint64_t word)
{
	return (unsigned)__builtin_clzll(word) / 8;
}

static inline struct str scan_span(const char *start, const char *end)
{
	return (struct str){start, (size_t)(end - start)};
}

// The ways back never pass `start`, and load nothing before it.
static inline const char *scan_back_blanks(const char *start, const char *at)
{
	if (LIKELY(at - start >= 8)) {
		uint64_t others = scan_load(at - 8) ^ EVERY_BYTE(' ');

		at -= others ? scan_bytes_after_last_set(others) : 8;
	}
	while (at > start && is_blank(at[-1]))
		at--;
	return at;
}

static inline const char *scan_back_digits(const char *start, const char *at)
{
	while (at > start && is_digit(at[-1]))
		at--;
	return at;
}

static inline const char *scan_skip_digits(const char *at, const char *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

static inline uint64_t scan_power_of_ten(size_t exponent)
{
	static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
					  100000, 1000000, 10000000, 100000000, 1000000000};

	return powers[exponent];
}

// For a word from which '0' was taken: the top bit of each byte that was no digit.
static inline uint64_t scan_non_digits(uint64_t word)
{
	return (((word & EVERY_BYTE(0x7f)) + EVERY_BYTE(0x76)) | word) & EVERY_BYTE(0x80);
}

// The number in eight bytes of 0 to 9. Neighbours are joined in pairs, then fours, then eights.
static inline uint64_t scan_join_digits(uint64_t word)
{
	word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
	word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
	return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

UNUSED static NEVER_INLINE const char *scan_long_decimal(const char *at, const char *end,
							 uint64_t *out)
{
	const char *start = at;
	uint64_t value = 0;

	for (size_t count = 8; count == 8; at += count) {
		uint64_t word = scan_load(at) ^ EVERY_BYTE('0'), others = scan_non_digits(word);

		count = others ? scan_first_set_byte(others) : 8;
		count = MIN(count, (size_t)(end - at));
		if (!count)
			break;
		word = scan_join_digits(word << (64 - 8 * count));
		if (LIKELY(at == start))
			value = word;
		else if (__builtin_mul_overflow(value, scan_power_of_ten(count), &value) ||
			 __builtin_add_overflow(value, word, &value))
			return NULL;
	}
	*out = value;
	return at > start ? at : NULL;
}

// Reads decimal digits and returns where they end, or NULL if there are none or too many.
static ALWAYS_INLINE const char *scan_decimal(const char *at, const char *end, uint64_t *out)
{
	uint64_t first = scan_load(at) ^ EVERY_BYTE('0'), others = scan_non_digits(first);

	if (LIKELY(others)) {
		size_t count = MIN(scan_first_set_byte(others), (size_t)(end - at));

		*out = count ? scan_join_digits(first << (64 - 8 * count)) : 0;
		return count ? at + count : NULL;
	}

	uint64_t second = scan_load(at + 8) ^ EVERY_BYTE('0');
	size_t count = (others = scan_non_digits(second)) ? scan_first_set_byte(others) : 8;

	if (UNLIKELY(!others || 8 + count > (size_t)(end - at)))
		return scan_long_decimal(at, end, out);
	*out = scan_join_digits(first) * scan_power_of_ten(count) +
	       (count ? scan_join_digits(second << (64 - 8 * count)) : 0);
	return at + 8 + count;
}

// The same for the digits that end at `end`. Returns where they start.
static inline const char *scan_decimal_before(const char *start, const char *end, uint64_t *out)
{
	if (LIKELY(end - start >= 8)) {
		uint64_t word = scan_load(end - 8) ^ EVERY_BYTE('0'),
			 others = scan_non_digits(word);

		if (LIKELY(others)) {
			unsigned count = scan_bytes_after_last_set(others);

			*out = scan_join_digits(word & ~(UINT64_MAX >> 8 * count));
			return count ? end - count : NULL;
		}
	}
	start = scan_back_digits(start, end);
	return scan_decimal(start, end, out) ? start : NULL;
}

// The same for hexadecimal, with or without "0x".
static inline const char *scan_hex(const char *at, const char *end, uint64_t *out)
{
	uint64_t value = 0;

	if (end - at > 2 && at[0] == '0' && at[1] == 'x')
		at += 2;

	const char *start = at;

	for (int digit; at < end && (digit = hex_digit(*at)) >= 0; at++) {
		if (value >> 60)
			return NULL;
		value = value << 4 | (unsigned)digit;
	}
	*out = value;
	return at > start ? at : NULL;
}

// Decimal with an optional minus, or hexadecimal after "0x". A negative number wraps around.
static inline const char *scan_integer(const char *at, const char *end, uint64_t *out)
{
	if (UNLIKELY(end - at > 2 && at[1] == 'x'))
		return at[0] == '0' ? scan_hex(at, end, out) : NULL;
	if (LIKELY(at == end || *at != '-'))
		return scan_decimal(at, end, out);
	if ((at = scan_decimal(at + 1, end, out)))
		*out = -*out;
	return at;
}
