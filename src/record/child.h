// The programs that a recording starts. Each gets an argument vector: no shell is involved.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/str.h"

struct child_setup {
	const char *const *argv; // ending in NULL; the program is looked for on the PATH
	const int *streams; // its stdin, stdout and stderr; NULL for ours
	bool own_group; // so that the terminal's Ctrl-C does not reach it
	bool hides_secrets; // OpenStack's passwords and tokens are left out of its environment
};

// A zeroed child was never started.
struct child {
	pid_t pid;
	bool ended;
	int exit_status, signal; // once it has ended; a signal makes the status 128 + its number
	int64_t started_ns; // on the monotonic clock
	int64_t real_ns, user_ns, system_ns; // once it has ended, with the children that it awaited
};

// Returns an errno. The child starts with no signal blocked.
int child_start(struct child *child, const struct child_setup *setup) MUST_USE;

// The same for the user's own command, with a message.
struct error *child_start_command(struct child *child, const char *const *argv, bool hides_secrets)
	MUST_USE;
struct error *child_start_command_with(struct child *child, const struct child_setup *setup)
	MUST_USE;

// Whether it has ended, after waiting for that for up to `patience_ns`.
bool child_await(struct child *child, int64_t patience_ns);
