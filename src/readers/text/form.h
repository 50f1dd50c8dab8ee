// A form is one way in which a tracepoint has been printed, written as its text with each value
// replaced by "{field:conversion}". The field may be left out after "field=". The conversions are
//	s  any text, as short as the rest allows	w  text without spaces
//	d  a signed integer	u  an unsigned one	x  a hexadecimal one
//	v  a device, "8,16"	l  a list of hexadecimal integers, "1, 7f"
//	=a|b  one of these words, as its position	&a|b  any of them joined by '|', as bits
//	_  the blanks that pad a column, which are no field
#pragma once

#include "base/arena.h"
#include "trace/event.h"

enum { FORM_MAX_VALUES = 10 };

struct form_value {
	struct str field;
	struct str words; // of '=' and '&'
	struct str after; // the text up to the next value; LINE_SLACK may be read behind it
	char conversion;
};

struct form {
	struct form *next;
	int place; // in the list, from 1; the form's user sets it
	struct str start; // the text before the first value
	size_t count;
	struct form_value values[FORM_MAX_VALUES];

	// Which value supplies which argument; the form's user sets them.
	struct form_binding {
		uint8_t value, arg;
		bool is_text;
	} bindings[FORM_MAX_VALUES];
	size_t binding_count;
};

// What may follow a form's last value.
enum form_ending {
	ENDING_EXACT, // nothing, or perf's address and symbol
	ENDING_LOOSE, // more words, which a newer kernel has added
};

// The known forms of a tracepoint, best first, or NULL. They are in spellings.c.
struct form *forms_of_event(struct arena *arena, struct str name, enum event_kind kind);

// Whether the event is free text that a program or the kernel wrote to the trace.
bool is_message_event(struct str name);

struct form *form_compile(struct arena *arena, const char *pattern);

// The first form that fits, or NULL. `out` takes FORM_MAX_VALUES values, which borrow from `text`.
const struct form *forms_match(const struct form *forms, struct str text, enum form_ending ending,
			       union arg_value *out);

static inline bool form_value_is_integer(const struct form_value *value)
{
	return value->conversion == 'd' || value->conversion == 'u';
}

static inline bool form_value_is_text(const struct form_value *value)
{
	return value->conversion == 's' || value->conversion == 'w' || value->conversion == 'l';
}

// The text that a match gave to a field, or unknown.
struct str form_text(const struct form *form, const union arg_value *values, const char *field);
