// Events and fields by name, for what lies outside the vocabulary of trace/kinds.h. A name is
// looked up once for each event type. Payloads in place are then read directly, and the others
// through `event_fields`.
#pragma once

#include "facts/facts.h"

enum { MOST_BOUND_FIELDS = 6 };

// A field has a number, a text or neither. `field_key` tells values apart whichever they have.
struct field_value {
	int64_t number; // or UNKNOWN
	struct str text;
};

static inline uint64_t field_key(struct field_value value)
{
	return value.text.data ? str_hash(value.text) : (uint64_t)value.number;
}

// Each is some spellings separated by '|'. "args[2]" is an item of an array. The first NULL ends
// it.
typedef const char *const field_names[MOST_BOUND_FIELDS];

// Starts zeroed, but for the names.
struct field_reader {
	const char *const *names; // a `field_names`
	ARRAY(struct located_fields *) by_type;
	struct arena arena;
};

void field_reader_deinit(struct field_reader *reader);

// Fills MOST_BOUND_FIELDS values. Their text is valid until the next event.
void field_reader_read(struct field_reader *reader, const struct event *ev,
		       struct field_value *values);

struct binding {
	const char *events; // as for `str_is_among`, without subsystems
	field_names fields;
	void (*handle)(void *self, const struct event *ev, const struct field_value *values);
};

// Calls the binding for each timed event that it names. It must not be a frequent event of the
// vocabulary: a switch, wake, interrupt, syscall, KVM exit or sample.
void bindings_add(struct facts *facts, const struct binding *binding, void *self);

// For events that someone reads with a `field_reader` of their own.
void bindings_want_fields(struct facts *facts, const char *events);
