// Manual pages, in the man(7) language.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

// What the foot of each page shows.
struct edition {
	const char *version;
	const char *date; // YYYY-MM-DD
};

void man_overview(struct buffer *out, const command_list *commands, struct edition edition);
void man_command(struct buffer *out, const struct command *command, struct edition edition);
