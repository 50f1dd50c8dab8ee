// The part of each shell's completion that lists commands, options, tables and columns. It takes
// the place of a marked line in coresift.bash or coresift.zsh, which hold the logic.
#pragma once

#include "base/buffer.h"
#include "cli/command.h"

void completion_for_bash(struct buffer *out, const command_list *commands);
void completion_for_zsh(struct buffer *out, const command_list *commands);
