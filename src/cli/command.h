// The commands. Every analysis is one. Any other is a file src/cli/commands/NAME.c that exports
// `NAME_command`, which registers it.
#pragma once

#include "analyses/analysis.h"
#include "base/options.h"

#define DEFAULT_TRACE "perf.data"

enum exit_status { EXIT_DONE, EXIT_BAD_INPUT, EXIT_USAGE, EXIT_RULE_FAILED };

// Options that several commands share.
enum option_groups {
	OUTPUT_OPTIONS = 1,
	FILTER_OPTIONS = 2,
	NAMING_OPTIONS = 4,
	READING_OPTIONS = 8,
	TRACE_OPTIONS = FILTER_OPTIONS | NAMING_OPTIONS | READING_OPTIONS,
};

struct option_group {
	enum option_groups bit;
	const char *title;
	const struct option_spec *options;
};

// Ends in a group without options.
extern const struct option_group option_groups[];

struct invocation;

struct command {
	const struct manual *manual;
	unsigned groups;
	const char
		*borrows; // options of the analyses that it runs, separated by spaces; may be NULL
	const struct table_spec *const *tables; // that it can print, ending in NULL; may be NULL
	struct error *(*run)(struct invocation *call);
	bool takes_raw_words; // everything after its name is an operand
	const struct analysis *analysis; // if it is one
};

// A parsed command line. Its strings are borrowed from argv.
struct invocation {
	struct command command;
	struct options options;
	ARRAY(const char *) operands;
	size_t operands_before_dashes; // those before a "--"; all of them if there is none
	int status; // for `run` to set when it returns no error, and yet must not exit 0
};

typedef ARRAY(struct command) command_list;

// Every command, in the order of the help. The caller frees the items.
command_list commands_list(void);

// The next of the options that a command borrows, or NULL. Start with `*rest` as its `borrows`.
const struct option_spec *command_next_borrowed(struct str *rest);

// Visits the command's own options, those that it borrows, and then those that it shares, until
// `visit` returns true. Returns the option at which it stopped, or NULL.
const struct option_spec *command_each_option(const struct command *command,
					      bool (*visit)(void *, const struct option_spec *),
					      void *context);
