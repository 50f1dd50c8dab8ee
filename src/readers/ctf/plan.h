// The quick way through an event's contexts and payload. Fields of fixed size form runs, which cost
// one check of the bounds and a load for each value that is wanted. The rest is left to the
// decoder.
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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
	const struct ctf_run *next;
};

// The first run for an event's scopes, whose slots are given. The rest live as long as the schema.
struct ctf_run ctf_plan_create(const struct ctf_layout *layout);

// Most texts are task names of 16 bytes, for which a call to strnlen would be half the work.
static inline struct str ctf_padded_text(const uint8_t *bytes, size_t size)
{
#ifdef __SSE2__
	if (size == sizeof(__m128i)) {
		__m128i nuls =
			_mm_cmpeq_epi8(_mm_loadu_si128((const void *)bytes), _mm_setzero_si128());

		return (struct str){
			(const char *)bytes,
			(size_t)__builtin_ctz((unsigned)_mm_movemask_epi8(nuls) | 1U << 16)};
	}
#endif
	return str_in_field(bytes, size);
}

// Whether the plan is one run of whole bytes, whose numbers are little-endian and start at bytes,
// and whose texts are short.
bool ctf_plan_is_plain(const struct ctf_run *run);

static inline size_t ctf_slots_for(size_t bytes)
{
	return (bytes + sizeof(union arg_value) - 1) / sizeof(union arg_value);
}

// The room for copies of a plain plan's texts.
uint32_t ctf_plan_text_slots(const struct ctf_run *run);

// For a plain plan, whose bounds are checked. Its texts are copied behind the `slot_count` slots,
// so the model's core never takes the window's cache lines from the reader's.
static inline void ctf_plan_run_plain(const struct ctf_run *run, const uint8_t *bytes,
				      union arg_value *slots, size_t slot_count)
{
	union arg_value *copy = slots + slot_count;

	for (const struct ctf_pick *pick = run->numbers, *end = run->texts; pick < end; pick++) {
		uint64_t word = load_u64(bytes + pick->bits.offset / 8, HOST_IS_BIG_ENDIAN);

		slots[pick->slot].number =
			(int64_t)(((word & pick->bits.mask) ^ pick->bits.sign) - pick->bits.sign);
	}
	for (const struct ctf_pick *pick = run->texts; pick < run->end; pick++) {
		const uint8_t *text = bytes + pick->bits.offset / 8;

		if (LIKELY(pick->text_bytes == COMM_BYTES))
			memcpy(copy, text, COMM_BYTES);
		else
			memcpy(copy, text, pick->text_bytes);
		slots[pick->slot].text = (struct str){
			(const char *)copy, ctf_padded_text(text, pick->text_bytes).length};
		copy += ctf_slots_for(pick->text_bytes);
	}
}

// Does what `ctf_decode` would do for each scope, without a sink.
static inline bool ctf_plan_run(const struct ctf_run *run, struct ctf_decoder *dec)
{
	union arg_value *slots = dec->own_slots;

	for (;; run = run->next) {
		uint64_t at = ctf_align(dec->at, run->align);

		if (UNLIKELY(at + run->bits > dec->limit))
			return false;

		const uint8_t *bytes = ctf_decoder_bytes(dec, at);

		dec->at = at + run->bits;
		for (const struct ctf_pick *pick = run->numbers; pick < run->texts; pick++)
			slots[pick->slot].number = (int64_t)ctf_bits_read(
				&pick->bits, bytes, at % 8 + pick->bits.offset);
		for (const struct ctf_pick *pick = run->texts; pick < run->end; pick++)
			slots[pick->slot].text =
				ctf_padded_text(bytes + pick->bits.offset / 8, pick->text_bytes);
		if (LIKELY(!run->next))
			return true;
		if (!ctf_decode(dec, run->then))
			return false;
	}
}
