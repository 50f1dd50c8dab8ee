// The command line: `coresift [COMMAND] WORDS`, with options anywhere.
#pragma once

#include "cli/command.h"

enum request { RUN_COMMAND, SHOW_OVERVIEW, SHOW_COMMAND_HELP, SHOW_VERSION };

// `words` is argv without the program's name, ending in NULL. `invocation_deinit` is due even after
// a failure.
struct error *invocation_parse(struct invocation *call, char *const *words, enum request *request)
	MUST_USE;
void invocation_deinit(struct invocation *call);
