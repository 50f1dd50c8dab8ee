// The event types of a text, which appear as lines name them, and the slow ways into their events.
#pragma once

#include "base/intern.h"
#include "readers/text/head.h"
#include "readers/text/payload.h"
#include "trace/sample.h"
#include "trace/trace.h"

enum dialect { DIALECT_PERF, DIALECT_FTRACE };

enum { LONGEST_EVENT_NAME = 1024 };

// What events are called when `perf script -F` has left their names out.
#define UNNAMED_SAMPLE "samples"
#define UNNAMED_TRACEPOINT "unnamed"

// An event's `source`. Its texts have LINE_SLACK behind them.
struct record {
	struct str payload;
	struct str stack; // the lines of its frames
	const struct record *next_stack; // ftrace writes stacks as events of their own
	int64_t period; // or UNKNOWN
	bool lends_stack; // to an earlier event, whose `next_stack` it is
	union arg_value args[];
};

// Its arguments are not set.
static inline struct record *record_create(struct arena *arena, const struct head *head,
					   size_t arg_count)
{
	// Before anything can call out, so that it comes from the registers that have just set it.
	const char *payload = head->payload.data;
	size_t length = head->payload.length;
	struct record *record =
		arena_take(arena, sizeof(*record) + arg_count * sizeof(union arg_value));

	*record = (struct record){.payload = {payload, length}, .period = head->period};
	return record;
}

// The payload without the blanks before it.
static inline struct str record_text(const struct record *record)
{
	const char *end = record->payload.data + record->payload.length;

	return scan_span(scan_skip_blanks(record->payload.data, end), end);
}

// Sets its arguments, as `payload_decode` does.
static inline bool record_decode(struct record *record, struct payload_plan *plan,
				 enum dialect dialect, bool may_be_cut, struct arena *arena)
{
	if (UNLIKELY(!payload_decode(plan, record_text(record), may_be_cut, record->args)))
		return false;
	if (dialect == DIALECT_FTRACE)
		payload_unpack_names(plan, arena, record->args);
	return true;
}

// An event type's `reader_data`.
struct text_type {
	struct event_type *type;
	struct payload_plan plan;
	struct text_types *owner;
	bool is_stack, is_message; // ftrace's events that may take several lines
};

// Starts zeroed, but for `trace` and `dialect`.
struct text_types {
	struct trace *trace;
	enum dialect dialect;
	struct name_index {
		struct intern names;
		ARRAY(struct text_type *) types;
	} spelt[SHAPE_RETURN + 1], shown;
	struct intern labels;
	ARRAY(struct named_frame) frames; // of the last sample
};

void text_types_deinit(struct text_types *types);

// The type of the event on this line. There is an error past LIMIT_EVENT_TYPES.
struct error *text_types_find(struct text_types *types, const struct head *head,
			      struct text_type **out) MUST_USE;

// The plan that the type of this line has, or will have. It touches nothing shared.
void text_plan_init(struct payload_plan *plan, struct arena *arena, enum dialect dialect,
		    const struct head *head);

// Whether an earlier line had this event.
bool text_types_know(const struct text_types *types, const struct head *head);
