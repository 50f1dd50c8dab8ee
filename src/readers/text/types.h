// The event types of a text, which appear as lines name them, and the slow ways into their events.
#pragma once

#include "base/intern.h"
#include "readers/text/head.h"
#include "readers/text/payload.h"
#include "trace/sample.h"
#include "trace/trace.h"

enum dialect { DIALECT_PERF, DIALECT_FTRACE };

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

// Whether an earlier line had this event.
bool text_types_know(const struct text_types *types, const struct head *head);
