// How the kernel's tracepoints, and LTTng's copies of them, spell the vocabulary of trace/kinds.h.
#pragma once

#include "trace/event.h"

enum arg_traits {
	ARG_IS_TEXT = 1,
	ARG_IS_REQUIRED = 2,
	ARG_IS_PRIO = 4, // LTTng writes these 100 lower than the kernel
	ARG_IS_STATE = 8, // a `prev_state`
};

struct arg_spelling {
	const char *
		fields; // names separated by '|', the best first; NULL if there is no such argument
	unsigned traits;
};

struct meaning {
	enum event_kind kind;
	const struct arg_spelling *args; // EVENT_MAX_ARGS of them
	struct str subject; // borrowed from the name
};

// `name` has no subsystem. An unknown name is EV_OTHER, without arguments.
struct meaning vocabulary_lookup(struct str name);
