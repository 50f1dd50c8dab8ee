// The event types of ftrace's tracepoints, and their arguments and fields.
#pragma once

#include "readers/common/vocabulary.h"
#include "readers/perfetto/survey.h"

enum { BOUND_FIELDS = 16, NO_ARG = EVENT_MAX_ARGS };

struct tracepoint_type {
	struct event_type *type;
	const struct survey *survey;
	struct meaning meaning;
	struct str *fields; // by number, with their marks
	size_t field_count;
	bool is_generic;

	union arg_value absent[EVENT_MAX_ARGS];
	uint8_t arg_of[BOUND_FIELDS]; // by the field's number, or NO_ARG
	unsigned text_args, required_args; // sets of bits
};

// Starts zeroed, but for `survey`.
struct tracepoint_types {
	const struct survey *survey;
	struct map by_number;
	struct intern generic_names;
	ARRAY(struct tracepoint_type *) generic; // by id in `generic_names`
};

void tracepoint_types_deinit(struct tracepoint_types *types);

// The type of the message in field `number` of an FtraceEvent.
struct error *tracepoint_type_get(struct tracepoint_types *types, uint32_t number,
				  struct str message, const struct tracepoint_type **out) MUST_USE;

// Sets every argument. False if the message is damaged, or lacks one that is required.
bool tracepoint_decode(const struct tracepoint_type *tp, const struct record *record,
		       union arg_value *args);

// What an event's `source` points to.
struct event_source {
	union arg_value args[EVENT_MAX_ARGS];
	const struct record *record;
	int64_t raw_state; // of a switch
};
