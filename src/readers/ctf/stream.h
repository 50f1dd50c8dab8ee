// One data stream: the packets of one file, or of the files that it was rotated into, and the
// events and gaps in them. Damage is noted and passed over; an error is the system's or the
// metadata's.
#pragma once

#include "readers/ctf/catalog.h"
#include "readers/ctf/framing.h"
#include "readers/ctf/plan.h"
#include "readers/ctf/window.h"

enum ctf_next { CTF_NEXT_EVENT, CTF_NEXT_GAP, CTF_NEXT_END };

struct ctf_packet {
	uint64_t offset, bytes; // in its file
	uint64_t head_bits, content_bits; // the content may go past the end of the file
	struct ctf_marks marks;
	uint64_t first_clock, clock_span; // what its events' times may be
	bool is_open;
	bool is_lossy; // the tracer discarded events while it was being filled
	bool is_unsized; // it is the rest of the file
	bool is_broken; // where it ends is not known
};

static inline bool ctf_packet_spans(const struct ctf_packet *packet, uint64_t clock)
{
	return clock - packet->first_clock <= packet->clock_span;
}

struct ctf_stream {
	// What comes next. An event's header is read, and the decoder stands after it.
	enum ctf_next next;
	int64_t time_ns;
	const struct ctf_event *event; // NULL while its class is still to be compiled
	struct ctf_event_class *event_class; // set if `event` is not
	bool time_is_wild; // so the event is to be read, and left out
	int64_t lost; // in a gap, or UNKNOWN

	struct ctf_decoder dec;
	uint64_t quick_limit; // up to here, `ctf_stream_advance` has nothing to think about
	uint64_t clock;
	int64_t earlier_ns; // the time before the next event's header was read
	const struct ctf_framing *framing;
	const struct ctf_file *file, *files_end;
	int32_t cpu;
	struct ctf_window window;

	struct trace *trace;
	struct ctf_packet packet;
	uint32_t slot_count;
	uint64_t wasted_bytes; // of this file, looked at in attempts that failed
	struct buffer head; // the packet's header and context, if `event_fields` will list them
	uint64_t event_start; // of the last event that the slow way found
	uint64_t largest_event_bits; // in lossy packets

	struct {
		const struct ctf_file *file; // NULL before the first packet
		uint64_t sequence, discarded, end_clock;
	} previous;

	uint8_t first_uuid[CTF_UUID_BYTES]; // in the file's first packet
	bool has_events;
	bool gap_is_due, gap_is_told; // since the last event
	int64_t untold_loss;
};

// Fills in what a file's first packet says.
struct error *ctf_file_survey(struct ctf_file *file, struct trace *trace, struct ctf_pool *pool)
	MUST_USE;

// Finds what comes first, and then holds no memory or descriptor until it is used. The stream
// starts zeroed, and must not move.
struct error *ctf_stream_init(struct ctf_stream *stream, struct trace *trace, struct ctf_pool *pool,
			      const struct ctf_file *files, size_t count) MUST_USE;
void ctf_stream_deinit(struct ctf_stream *stream);

struct error *ctf_stream_advance_slowly(struct ctf_stream *stream) MUST_USE;
struct error *ctf_stream_read_slowly(struct ctf_stream *stream, const struct ctf_run *plan,
				     bool *is_whole) MUST_USE;

// Passes over the rest of the packet, because its next event cannot be decoded.
void ctf_stream_abandon_packet(struct ctf_stream *stream, const char *why);

// Leaves out the event that was just read, whose time is outside its packet's.
void ctf_stream_skip_wild(struct ctf_stream *stream);

// Decodes the body of the next event into `slots`. Their texts point into the window, which
// the caller marks as lent if it keeps them.
static inline struct error *ctf_stream_read(struct ctf_stream *stream, const struct ctf_run *plan,
					    union arg_value *slots, bool *is_whole)
{
	uint64_t start = stream->dec.at;

	stream->dec.own_slots = slots;
	*is_whole = ctf_plan_run(plan, &stream->dec);
	if (UNLIKELY(!*is_whole)) {
		stream->dec.at = start;
		TRY(ctf_stream_read_slowly(stream, plan, is_whole));
	}
	return NULL;
}

// Moves on, after a gap or after reading an event.
static inline struct error *ctf_stream_advance(struct ctf_stream *stream)
{
	const struct ctf_framing *framing = stream->framing;
	const struct ctf_shortcut *shortcut = &framing->shortcut;
	uint64_t at = ctf_align(stream->dec.at, shortcut->align);

	if (UNLIKELY(at + shortcut->bits > stream->quick_limit))
		return ctf_stream_advance_slowly(stream);

	const uint8_t *bytes = ctf_decoder_bytes(&stream->dec, at);
	uint64_t id = ctf_bits_read(&shortcut->id, bytes, at % 8 + shortcut->id.offset);
	uint64_t time = ctf_bits_read(&shortcut->time, bytes, at % 8 + shortcut->time.offset);
	uint64_t clock = ctf_clock_advance(stream->clock, time, shortcut->time.mask);

	stream->event = id < shortcut->id_count ? shortcut->events[id] : NULL;
	if (UNLIKELY(!stream->event || !ctf_packet_spans(&stream->packet, clock)))
		return ctf_stream_advance_slowly(stream);
	stream->dec.at = at + shortcut->bits;
	stream->dec.stream_slots[shortcut->id_slot].number = (int64_t)id;
	stream->dec.stream_slots[shortcut->time_slot].number = (int64_t)time;
	stream->clock = clock;
	stream->earlier_ns = stream->time_ns;
	stream->time_ns = ctf_framing_time(framing, stream->clock);
	return NULL;
}
