// What surrounds the events of one stream class: its packets' header and context, its events'
// header, and its clock.
#pragma once

#include "readers/ctf/decoder.h"

// The common form of an event header, which is read without walking it: all of perf's, and the
// compact option of LTTng's.
struct ctf_shortcut {
	uint64_t align, bits; // `bits` is too large for any packet if there is no such form
	struct ctf_bits id, time;
	struct ctf_range ids; // those that choose this form
	const struct ctf_event **events; // by those ids, as they are compiled
	// Likewise the size of a plain one with its header, or 0. Each next event waits for it, so
	// it is not behind a pointer.
	uint16_t *plain_bytes;
	uint64_t id_count;
	bool is_plain; // little-endian whole bytes, with the id first, and a clock that counts ns
	uint16_t id_slot, time_slot; // among the stream's
};

struct ctf_framing {
	struct ctf_shortcut shortcut;
	struct ctf_layout layout; // up to the event header
	const struct ctf_stream_class *stream;
	struct ctf_clock clock;
	bool is_timed, lacks_clock;
	bool has_own_packet_fields; // some field of the packet's context has no role
	bool counts_ns; // then a time is `offset_ns` plus the clock
	int64_t offset_ns;
};

// These compile on first use, and keep the result in the schema. The header may be NULL.
struct error *ctf_packet_header(struct ctf_schema *schema, const struct ctf_node **out) MUST_USE;
struct error *ctf_framing_get(struct ctf_schema *schema, struct ctf_stream_class *stream,
			      const struct ctf_framing **out) MUST_USE;

int64_t ctf_clock_time(const struct ctf_clock *clock, uint64_t cycles);

// How long before its origin the clock starts, rounded up; or 0.
int64_t ctf_clock_seconds_before_origin(const struct ctf_clock *clock, int64_t most_s);

static inline int64_t ctf_framing_time(const struct ctf_framing *framing, uint64_t cycles)
{
	uint64_t ns = cycles + (uint64_t)framing->offset_ns;

	if (LIKELY(framing->counts_ns && (cycles | ns) < LATEST_TIME_NS))
		return (int64_t)ns;
	return ctf_clock_time(&framing->clock, cycles);
}
