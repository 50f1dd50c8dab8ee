// How Parquet lays out the numbers in a page.
#pragma once

#include "base/buffer.h"

// The lowest `size` bytes of `value`, the lowest first. `size` is at most 8.
void encode_fixed(struct buffer *out, uint64_t value, size_t size);

// Values of `width` bits, 0 to 64, packed from the lowest bit, and padded to a multiple of 8
// values.
void encode_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width);

// The hybrid of run lengths and bit packing, which is used for levels and dictionary indexes.
void encode_hybrid(struct buffer *out, const uint64_t *values, size_t count, unsigned width);

// DELTA_BINARY_PACKED, of 64-bit integers.
void encode_deltas(struct buffer *out, const uint64_t *values, size_t count);
