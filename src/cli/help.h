#pragma once

#include "base/buffer.h"
#include "cli/command.h"
#include "cli/drop_in.h"

#define HELP_PURPOSE "tells you what the CPUs did, and why a task was late"
#define HELP_USAGE "[COMMAND] [TRACE] [OPTIONS]"

enum { WIDEST_HELP = 100 };

// --help and --version, which the parser handles for every command.
extern const struct option_spec help_options[];

// A paragraph on what TRACE and COMMAND are when left out. The caller frees it.
char *help_defaults(const command_list *commands);

// A table's columns, and the option that it needs.
void help_columns(struct buffer *out, const struct table_spec *table);

void help_overview(struct buffer *out, size_t width);
void help_command(struct buffer *out, const struct command *command, size_t width);

// NULL lists them all.
void help_drop_in(struct buffer *out, const struct drop_in *tool, size_t width);
