// The stand-ins for the tools that coresift replaces. The folder src/compat/FAMILY exports its own
// from family.c as `FAMILY_drop_ins`, a list that ends in {0}, which registers them. The build
// makes a link for each `.called = "NAME"` in that file.
//
// A drop-in is a command line of its own, so it may print through cli/console.h. It parses no trace
// and draws no chart itself.
#pragma once

#include "base/options.h"

struct drop_in_call;

struct drop_in {
	const char *called; // the old tool's name
	const char *operands; // what follows the name in its usage line
	const char *summary; // one line, without a full stop

	// See cli/drop_in_flags.h. NULL for a tool without flags: every word is then an operand,
	// except a first word that asks for help.
	const struct option_spec *flags;

	// An error is printed, and exits 2 if it is ERR_USAGE and otherwise 1.
	struct error *(*run)(struct drop_in_call *call);
};

// Its strings are borrowed from argv.
struct drop_in_call {
	const struct drop_in *tool;
	struct options flags; // by their long names
	ARRAY(const char *) operands; // followed by a NULL that is not counted, as exec wants
	int status; // for `run` to set where the old tool exits otherwise, with an error or without
};

void drop_in_call_deinit(struct drop_in_call *call);

// Every drop-in, family by family. NULL past the last.
const struct drop_in *drop_in_at(size_t index);

// NULL if there is none of that name.
const struct drop_in *drop_in_find(struct str name);

// An error that shows the tool's usage line, and makes it exit with `status`.
struct error *drop_in_misuse(struct drop_in_call *call, int status, const char *cause) NEW_ERROR;
