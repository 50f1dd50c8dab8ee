#include "export/parquet/encoding.h"

#include <endian.h>

#include "base/varint.h"

enum { MINIBLOCK = 32, MINIBLOCKS = 4, BLOCK = MINIBLOCK * MINIBLOCKS };

void encode_fixed(struct buffer *out, uint64_t value, size_t size)
{
	value = htole64(value);
	memcpy(buffer_reserve(out, sizeof(value)), &value, sizeof(value));
	out->length += size;
}

void encode_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
	size_t size = (count + 7) / 8 * width;
	char *at = memset(buffer_reserve(out, size + 8), 0, size);
	uint64_t word = 0;
	unsigned filled = 0;

	for (size_t i = 0; i < count; i++) {
		word |= values[i] << filled;
		filled += width;
		if (filled < 64)
			continue;
		word = htole64(word);
		at = mempcpy(at, &word, sizeof(word));
		filled -= 64;
		word = filled ? values[i] >> (width - filled) : 0;
	}
	word = htole64(word);
	memcpy(at, &word, sizeof(word));
	out->length += size;
}

// One run of either kind is enough: zstd finds the shorter repeats.
void encode_hybrid(struct buffer *out, const uint64_t *values, size_t count, unsigned width)
{
	size_t same = 0;

	while (same < count && values[same] == values[0])
		same++;
	if (same < count) {
		varint_write(out, (count + 7) / 8 << 1 | 1);
		encode_bits(out, values, count, width);
	} else if (count) {
		varint_write(out, count << 1);
		encode_fixed(out, values[0], (width + 7) / 8);
	}
}

// The steps to each of `count` values from the one before it. They wrap, as the format says.
static void encode_block(struct buffer *out, const uint64_t *values, size_t count)
{
	uint64_t steps[BLOCK] = {0}, bits[MINIBLOCKS] = {0};
	uint8_t widths[MINIBLOCKS];
	int64_t least = INT64_MAX;

	for (size_t i = 0; i < count; i++) {
		steps[i] = values[i + 1] - values[i];
		least = MIN(least, (int64_t)steps[i]);
	}
	for (size_t i = 0; i < count; i++) {
		steps[i] -= (uint64_t)least;
		bits[i / MINIBLOCK] |= steps[i];
	}
	for (size_t i = 0; i < MINIBLOCKS; i++)
		widths[i] = bits[i] ? (uint8_t)(64 - __builtin_clzll(bits[i])) : 0;
	varint_write_signed(out, least);
	buffer_write(out, widths, sizeof(widths));
	for (size_t i = 0; i < MINIBLOCKS; i++)
		encode_bits(out, steps + i * MINIBLOCK, MINIBLOCK, widths[i]);
}

void encode_deltas(struct buffer *out, const uint64_t *values, size_t count)
{
	varint_write(out, BLOCK);
	varint_write(out, MINIBLOCKS);
	varint_write(out, count);
	varint_write_signed(out, count ? (int64_t)values[0] : 0);
	for (size_t i = 0; i + 1 < count; i += BLOCK)
		encode_block(out, values + i, MIN(count - 1 - i, BLOCK));
}
