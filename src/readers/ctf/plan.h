// The quick way through an event's contexts and payload. Fields of fixed size form runs, which cost
// one check of the bounds and a load for each value that is wanted. The rest is left to the
// decoder.
#pragma once

#include "readers/ctf/decoder.h"

struct ctf_pick {
	struct ctf_bits bits; // of a text, only the offset
	uint32_t text_bytes;
	uint16_t slot;
};

struct ctf_run {
	uint64_t align, bits;
	const struct ctf_pick *numbers, *texts, *end; // each list ends where the next begins
	const struct ctf_node *then; // a field after it that needs the decoder, or NULL
	bool is_last;
};

// The runs for an event's scopes, whose slots are given. They live as long as the schema.
const struct ctf_run *ctf_plan_create(const struct ctf_layout *layout);

// Most texts are task names of 16 bytes, for which a call to strnlen would be half the work.
static inline struct str ctf_padded_text(const uint8_t *bytes, size_t size)
{
	const uint64_t ones = 0x0101010101010101, tops = ones << 7;

	if (size != 16)
		return str_in_field(bytes, size);

	uint64_t low = load_u64(bytes, HOST_IS_BIG_ENDIAN);
	uint64_t high = load_u64(bytes + 8, HOST_IS_BIG_ENDIAN);
	uint64_t low_nuls = (low - ones) & ~low & tops, high_nuls = (high - ones) & ~high & tops;
	// The added bit finds a length of 7 where there is no NUL, which the comparison makes 8.
	size_t in_low = (size_t)__builtin_ctzll(low_nuls | UINT64_C(1) << 63) / 8 + !low_nuls;
	size_t in_high = (size_t)__builtin_ctzll(high_nuls | UINT64_C(1) << 63) / 8 + !high_nuls;

	return (struct str){(const char *)bytes, in_low + (in_high & -(size_t)!low_nuls)};
}

// Does what `ctf_decode` would do for each scope, without a sink.
static inline bool ctf_plan_run(const struct ctf_run *run, struct ctf_decoder *dec)
{
	union arg_value *slots = dec->own_slots;

	for (;; run++) {
		uint64_t at = ctf_align(dec->at, run->align);

		if (UNLIKELY(at + run->bits > dec->limit))
			return false;

		const uint8_t *bytes = ctf_decoder_bytes(dec, at);
		const struct ctf_pick *pick = run->numbers;

		dec->at = at + run->bits;
		for (; pick < run->texts; pick++)
			slots[pick->slot].number = (int64_t)ctf_bits_read(
				&pick->bits, bytes, at % 8 + pick->bits.offset);
		for (; pick < run->end; pick++)
			slots[pick->slot].text =
				ctf_padded_text(bytes + pick->bits.offset / 8, pick->text_bytes);
		if (LIKELY(run->is_last))
			return true;
		if (!ctf_decode(dec, run->then))
			return false;
	}
}
