// One tracepoint's binary payload, read in place. Its format comes from the trace, so every offset
// is checked against each payload.
#pragma once

#include "readers/tracepoint/formats.h"
#include "readers/tracepoint/labels.h"
#include "trace/trace.h"

// Bytes that must be readable after a payload, so that its first fields can be read unchecked.
enum { PAYLOAD_SLACK = 8 };

struct tracepoint_field {
	struct str name;
	uint32_t offset, size;
	uint8_t item_size; // of an array's items, or the size of a scalar
	uint8_t layout; // enum arg_layout; ARG_CHARS is any array in place
	bool is_signed, is_text, is_address;
	bool is_common;
};

// Lives as long as the trace.
struct tracepoint {
	struct event_type *type; // the reader sets its `ops` and `reader_data`
	uint32_t needed_size; // a payload must have this much for the arguments
	bool swap;
	struct tracepoint_field *fields;
	size_t field_count;
	struct label_table *labels;
	const struct address_table *strings; // that it may point to; the reader sets it, or not
	const struct tracepoint_field *arg_fields[EVENT_MAX_ARGS];
};

// Parses a format, adds its event type, and binds the vocabulary to it. The format's text must
// outlive the events. `long_size` is the traced kernel's.
struct error *tracepoint_create(struct trace *trace, const struct format_text *format, bool swap,
				unsigned long_size, struct tracepoint **out) MUST_USE;

const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tp, struct str name);

void tracepoint_note_short_payload(struct trace *trace, const struct event *ev);

// The interrupt context, as an event's flags.
static inline uint8_t tracepoint_flags(const uint8_t *payload)
{
	// common_flags is the third byte: 0x08 is a hard interrupt, 0x10 a soft one, 0x40 an NMI.
	enum { HARD = EVENT_HARDIRQ, SOFT = EVENT_SOFTIRQ, BOTH = HARD | SOFT };
	static const uint8_t by_upper_bits[32] = {
		0,    HARD, SOFT, BOTH, 0,    HARD, SOFT, BOTH, HARD, HARD, BOTH,
		BOTH, HARD, HARD, BOTH, BOTH, 0,    HARD, SOFT, BOTH, 0,    HARD,
		SOFT, BOTH, HARD, HARD, BOTH, BOTH, HARD, HARD, BOTH, BOTH,
	};

	return by_upper_bits[payload[2] >> 3];
}

// Gives an event its payload, and the interrupt context from the common fields.
static inline void tracepoint_attach(const uint8_t *payload, size_t size, struct event *ev)
{
	ev->args = payload;
	ev->args_size = (uint16_t)MIN(size, UINT16_MAX);
	ev->flags |= tracepoint_flags(payload);
}

// Gives it its type too. A payload that is too short is counted, and has no arguments.
static inline void tracepoint_fill(struct trace *trace, const struct tracepoint *tp,
				   const uint8_t *payload, size_t size, struct event *ev)
{
	tracepoint_attach(payload, size, ev);
	ev->type = tp->type;
	ev->kind = (uint8_t)tp->type->kind;
	if (UNLIKELY(size < tp->needed_size)) {
		ev->kind = EV_OTHER;
		tracepoint_note_short_payload(trace, ev);
	}
}

// For a reader's `event_ops`. The common fields are left out.
void tracepoint_fields(const struct tracepoint *tp, const struct event *ev,
		       struct field_sink *sink);
struct str tracepoint_label(const struct tracepoint *tp, const struct event *ev, unsigned arg);
struct arg tracepoint_locate(const struct tracepoint *tp, struct str name, size_t item);
