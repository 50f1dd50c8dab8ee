// Decodes fields by walking their nodes: the complete way, which plan.h speeds up where it can.
#pragma once

#include "readers/ctf/layout.h"
#include "trace/event.h"

// Bytes that must be readable after the last one that is decoded.
enum { CTF_SLACK = 16 };

// What the fields with a role have said.
struct ctf_marks {
	unsigned seen; // CTF_ROLE of each
	uint64_t values[CTF_ROLE_COUNT], masks[CTF_ROLE_COUNT];
	uint64_t clock; // moved on by each CTF_TIME
	uint8_t uuid[CTF_UUID_BYTES];
};

static inline bool ctf_marks_have(const struct ctf_marks *marks, enum ctf_role role)
{
	return marks->seen & CTF_ROLE(role);
}

// Positions are bits from the start of the packet, since alignment counts from there.
struct ctf_decoder {
	const uint8_t *data;
	uint64_t first_byte; // the packet's byte that `data` points at; wraps if that is before it
	uint64_t at, limit;
	union arg_value *own_slots, *stream_slots;
	struct ctf_marks *marks; // needed for a stream's scopes only
	struct field_sink *sink; // if set, receives every field

	// Fields without bits would let a small file take for ever, so the steps of a walk are
	// counted, and may exceed the bits behind it only so far.
	int64_t spare_steps;
	const char *failure; // NULL after a failure means that the data ended
};

enum { CTF_STEPS_PER_BIT = 4, CTF_FREE_STEPS = 1 << 16 };

// Decodes one field, and stores the values that have slots. A NULL node is nothing.
bool ctf_decode(struct ctf_decoder *dec, const struct ctf_node *node);

// The same, under another name for the sink.
bool ctf_decode_as(struct ctf_decoder *dec, const struct ctf_node *node, struct str name);

static inline const uint8_t *ctf_decoder_bytes(const struct ctf_decoder *dec, uint64_t at)
{
	return dec->data + (at / 8 - dec->first_byte);
}

// The number that starts `at` bits after `bytes`, extended by its sign.
static inline uint64_t ctf_bits_read(const struct ctf_bits *bits, const uint8_t *bytes, uint64_t at)
{
	const uint8_t *first = bytes + at / 8;
	unsigned shift = at % 8;
	uint64_t word;

	if (LIKELY(!bits->is_big_endian)) {
		word = load_u64(first, HOST_IS_BIG_ENDIAN);
		if (UNLIKELY(shift))
			word = word >> shift | (uint64_t)first[8] << (64 - shift);
		word &= bits->mask;
	} else {
		word = load_u64(first, !HOST_IS_BIG_ENDIAN) << shift | first[8] >> (8 - shift);
		word >>= 64 - bits->size;
	}
	return (word ^ bits->sign) - bits->sign;
}

// A time of few bits replaces the clock's low bits; if they went down, they have wrapped.
static inline uint64_t ctf_clock_advance(uint64_t clock, uint64_t low_bits, uint64_t mask)
{
	return clock + ((low_bits - clock) & mask);
}
