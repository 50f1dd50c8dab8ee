#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void help_overview(struct buffer *out, size_t width);
void help_command(struct buffer *out, const struct command *command, size_t width);
