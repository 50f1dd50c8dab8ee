// The loops over bytes that most of a text's time goes to, twice: for any processor, eight bytes at
// a time, and for x86-64, where every processor has SSE2, sixteen. Each loads up to 16 bytes past
// its end, but what lies there never changes a result.
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

#define EVERY_BYTE(value) (UINT64_C(0x0101010101010101) * (uint8_t)(value))

// The first byte is the lowest.
static inline uint64_t scan_load(const char *at)
{
	return load_u64(at, HOST_IS_BIG_ENDIAN);
}

static inline unsigned scan_first_set_byte(uint64_t word)
{
	return (unsigned)__builtin_ctzll(word) / 8;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

// Whether `length` bytes are the same.
static inline bool scan_equal_portable(const char *a, const char *b, size_t length)
{
	size_t i = 0;

	for (; i + 8 <= length; i += 8)
		if (scan_load(a + i) != scan_load(b + i))
			return false;
	return i == length || !((scan_load(a + i) ^ scan_load(b + i)) << (64 - 8 * (length - i)));
}

// The first `c`, or `end`.
static inline const char *scan_find_portable(const char *at, const char *end, char c)
{
	for (; at < end; at += 8) {
		uint64_t word = scan_load(at) ^ EVERY_BYTE(c);
		uint64_t zeros = (word - EVERY_BYTE(1)) & ~word & EVERY_BYTE(0x80);

		if (zeros) {
			at += scan_first_set_byte(zeros);
			break;
		}
	}
	return MIN(at, end);
}

static inline const char *scan_skip_blanks_portable(const char *at, const char *end)
{
	while (at < end && is_blank(*at)) {
		uint64_t others = scan_load(at + 1) ^ EVERY_BYTE(' ');

		at += 1 + (others ? scan_first_set_byte(others) : 8);
	}
	return MIN(at, end);
}

#ifdef __SSE2__
#include <emmintrin.h>

// A bit for each of the next 16 bytes that is as in `wanted`.
static inline unsigned scan_alike(const char *at, __m128i wanted)
{
	return (unsigned)_mm_movemask_epi8(
		_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)at), wanted));
}

static inline bool scan_equal(const char *a, const char *b, size_t length)
{
	for (;; a += 16, b += 16, length -= 16) {
		size_t alike =
			(size_t)__builtin_ctz(~scan_alike(a, _mm_loadu_si128((const __m128i *)b)));

		if (LIKELY(alike >= length))
			return true;
		if (alike < 16)
			return false;
	}
}

static inline const char *scan_find(const char *at, const char *end, char c)
{
	for (; at < end; at += 16) {
		unsigned found = scan_alike(at, _mm_set1_epi8(c));

		if (found) {
			at += (unsigned)__builtin_ctz(found);
			break;
		}
	}
	return MIN(at, end);
}

static inline const char *scan_skip_blanks(const char *at, const char *end)
{
	while (at < end && is_blank(*at))
		at += 1 + (unsigned)__builtin_ctz(~scan_alike(at + 1, _mm_set1_epi8(' ')));
	return MIN(at, end);
}
#else
#define scan_equal scan_equal_portable
#define scan_find scan_find_portable
#define scan_skip_blanks scan_skip_blanks_portable
#endif
