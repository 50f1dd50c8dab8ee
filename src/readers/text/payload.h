// Reads what a line says after its event's name: into the vocabulary's arguments, or field by
// field.
#pragma once

#include "readers/common/vocabulary.h"
#include "readers/text/form.h"

// What is worked out once for each event type.
struct payload_plan {
	struct meaning meaning;
	struct form *forms;
	int last_form; // that a line had: its place among `forms`, from 1; or 0
	size_t arg_count;
	unsigned required_args, text_args; // a bit for each
	union arg_value unknown_args[EVENT_MAX_ARGS];
};

// Also sets the type's kind, subject and arguments.
void payload_plan_init(struct payload_plan *plan, struct arena *arena, struct event_type *type);

// Fills `plan->arg_count` arguments, and is false if a required one is missing. With `may_be_cut`
// it is also false if the text seems to have lost its end.
bool payload_decode(struct payload_plan *plan, struct str text, bool may_be_cut,
		    union arg_value *args);

// Applies `name_unpack` to decoded arguments.
void payload_unpack_names(const struct payload_plan *plan, struct arena *arena,
			  union arg_value *args);

void payload_put_fields(const struct payload_plan *plan, struct str text, struct field_sink *sink);

// The word that the text gives to a softirq's number, or unknown. It borrows from the text.
struct str payload_softirq_name(const struct payload_plan *plan, struct str text);
