#pragma once

#include "base/buffer.h"
#include "cli/command.h"
#include "cli/drop_in.h"

enum { WIDEST_HELP = 100 };

void help_overview(struct buffer *out, size_t width);
void help_command(struct buffer *out, const struct command *command, size_t width);

// NULL lists them all.
void help_drop_in(struct buffer *out, const struct drop_in *tool, size_t width);
