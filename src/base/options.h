// How a command describes itself, and the options that it was given. Help, manual pages and shell
// completions are all made from these descriptions.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct option_spec {
	const char *name; // without dashes; NULL ends a list
	const char *value; // its placeholder; NULL for a flag. FILE, DIR and PATH complete as paths
	const char *help; // one sentence
	const char *choices; // "text|json|csv", where the value must be one of a few words
	char letter; // its short form, if it has one
	bool is_input; // the value names a file that is read, and must not be overwritten
};

struct example {
	const char *command; // what follows "coresift "; NULL ends a list
	const char *purpose;
};

struct manual {
	const char *name;
	const char *operands; // "[TRACE]"
	const char *summary; // one line, without a full stop
	const char *description; // paragraphs separated by "\n"; renderers wrap them
	const struct option_spec *options; // its own, beside the groups that it shares; may be NULL
	const struct example *examples;
	int order; // its place in the list of commands
};

struct option_value {
	const struct option_spec *spec;
	const char *value; // borrowed; "" for a flag
};

// Options in the order given. A zeroed set is empty.
struct options {
	ARRAY(struct option_value) given;
};

void options_deinit(struct options *options);

// The last value given for `name`, or NULL. `options` may be NULL.
const char *options_text(const struct options *options, const char *name);

// The value of the `index`th use of an option that may be repeated, or NULL.
const char *options_nth(const struct options *options, const char *name, size_t index);

static inline bool options_has(const struct options *options, const char *name)
{
	return options_text(options, name) != NULL;
}

// These leave `*out` as it is when the option was not given.
struct error *options_int(const struct options *options, const char *name, int64_t least,
			  int64_t *out) MUST_USE;
struct error *options_duration(const struct options *options, const char *name, int64_t *out_ns)
	MUST_USE;

// Sets an option from code, for a command that runs an analysis of another. Borrows both.
void options_set(struct options *options, const struct option_spec *spec, const char *value);

// The entry called `name` in a list, or NULL.
const struct option_spec *option_spec_find(const struct option_spec *list, struct str name);
