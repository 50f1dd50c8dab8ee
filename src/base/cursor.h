// The one checked way to read binary input. Past the end, a cursor yields zeros and remembers it,
// so a parser reads a whole structure and then asks `cursor_overran` once.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/str.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

// Unaligned loads, for loops that have checked a record's size once. `swap` means that the input's
// byte order is not this machine's.
static inline uint16_t load_u16(const void *at, bool swap)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t load_u32(const void *at, bool swap)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t load_u64(const void *at, bool swap)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

// An integer of 1, 2, 4 or 8 bytes.
static inline uint64_t load_uint(const void *at, size_t size, bool swap)
{
	if (size == 4)
		return load_u32(at, swap);
	if (size == 8)
		return load_u64(at, swap);
	return size == 2 ? load_u16(at, swap) : *(const uint8_t *)at;
}

// `bits` is 1 to 64.
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

struct cursor {
	const uint8_t *data;
	size_t size, at;
	bool swap, overran;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool swap)
{
	return (struct cursor){.data = data ? data : (const void *)"", .size = size, .swap = swap};
}

static inline size_t cursor_left(const struct cursor *cur)
{
	return cur->size - cur->at;
}

static inline bool cursor_overran(const struct cursor *cur)
{
	return cur->overran;
}

// The next `count` bytes, or NULL if there are fewer.
static inline const uint8_t *cursor_bytes(struct cursor *cur, uint64_t count)
{
	if (count > cursor_left(cur)) {
		cur->at = cur->size;
		cur->overran = true;
		return NULL;
	}
	cur->at += (size_t)count;
	return cur->data + cur->at - count;
}

static inline void cursor_skip(struct cursor *cur, uint64_t count)
{
	cursor_bytes(cur, count);
}

// `count` items of `size` bytes, where the count comes from the input and the product may overflow.
static inline const uint8_t *cursor_items(struct cursor *cur, uint64_t count, size_t size)
{
	uint64_t bytes;

	return cursor_bytes(cur, __builtin_mul_overflow(count, size, &bytes) ? UINT64_MAX : bytes);
}

static inline uint64_t cursor_uint(struct cursor *cur, size_t size)
{
	const uint8_t *at = cursor_bytes(cur, size);

	return at ? load_uint(at, size, cur->swap) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cur)
{
	return (uint8_t)cursor_uint(cur, 1);
}

static inline uint16_t cursor_u16(struct cursor *cur)
{
	return (uint16_t)cursor_uint(cur, 2);
}

static inline uint32_t cursor_u32(struct cursor *cur)
{
	return (uint32_t)cursor_uint(cur, 4);
}

static inline uint64_t cursor_u64(struct cursor *cur)
{
	return cursor_uint(cur, 8);
}

// The next `count` bytes as they are; unknown if there are fewer.
static inline struct str cursor_str(struct cursor *cur, uint64_t count)
{
	const uint8_t *at = cursor_bytes(cur, count);

	return at ? (struct str){(const char *)at, (size_t)count} : STR_UNKNOWN;
}

// The text in a NUL-padded field of `count` bytes.
static inline struct str cursor_padded_text(struct cursor *cur, uint64_t count)
{
	struct str field = cursor_str(cur, count);

	return str_in_field(field.data, field.length);
}

// Text up to a NUL, which is consumed too.
static inline struct str cursor_text(struct cursor *cur)
{
	struct str text = str_in_field(cur->data + cur->at, cursor_left(cur));

	return cursor_bytes(cur, text.length + 1) ? text : STR_UNKNOWN;
}
