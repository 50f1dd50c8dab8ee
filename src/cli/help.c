#include "cli/help.h"

#include "render/text/terminal.h"

enum { TERM_WIDTH = 24 };

const struct option_spec help_options[] = {
	{"help", NULL, "Show the help.", .letter = 'h'},
	{"version", NULL, "Show the version.", .letter = 'V'},
	{0},
};

// A term, and beside it its explanation.
static void write_entry(struct buffer *out, const char *term, const char *text, size_t term_width,
			size_t width)
{
	size_t used = 2 + strlen(term);

	buffer_format(out, "  %s", term);
	if (used + 2 > term_width) {
		buffer_char(out, '\n');
		used = 0;
	}
	buffer_repeat(out, " ", term_width - used);
	terminal_wrap(out, str_from(text), term_width, term_width, width);
}

char *help_defaults(const command_list *commands)
{
	return xformat(
		"TRACE is a file, a folder, or - for standard input; its format is detected, and "
		"it may be compressed or in an archive. The default is ./" DEFAULT_TRACE
		", and the default "
		"command is %s.",
		commands->items[0].manual->name);
}

void help_overview(struct buffer *out, size_t width)
{
	command_list commands = commands_list();

	buffer_text(out, "coresift " HELP_PURPOSE ".\n\n"
			 "Usage: coresift " HELP_USAGE "\n\nCommands\n");
	ARRAY_EACH(command, commands)
		write_entry(out, command->manual->name, command->manual->summary, 13, width);
	buffer_char(out, '\n');

	SCOPED_FREE char *defaults = help_defaults(&commands);

	terminal_wrap(out, str_from(defaults), 0, 0, width);
	buffer_text(out, "\nRun 'coresift COMMAND --help' for its options and examples.\n");
	free(commands.items);
}

static void write_option(struct buffer *out, const struct option_spec *spec, size_t width)
{
	SCOPED_BUFFER struct buffer term = {0};

	if (spec->letter)
		buffer_format(&term, "-%c, ", spec->letter);
	buffer_format(&term, "--%s", spec->name);
	if (spec->value)
		buffer_format(&term, " %s", spec->choices ? spec->choices : spec->value);
	write_entry(out, buffer_view(&term).data, spec->help, TERM_WIDTH, width);
}

static void write_options(struct buffer *out, const char *title, const struct option_spec *list,
			  size_t width)
{
	if (list)
		buffer_format(out, "\n%s\n", title);
	for (; list && list->name; list++)
		write_option(out, list, width);
}

void help_columns(struct buffer *out, const struct table_spec *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		buffer_format(out, "%s%s", i ? " " : "", table->columns[i].name);
	if (table->needs)
		buffer_format(out, " (with %s)", table->needs);
}

static void write_tables(struct buffer *out, const struct table_spec *const *tables, size_t width)
{
	if (tables)
		buffer_text(out, "\nTables\n");
	for (; tables && *tables; tables++) {
		SCOPED_BUFFER struct buffer columns = {0};

		help_columns(&columns, *tables);
		write_entry(out, (*tables)->name, buffer_view(&columns).data, TERM_WIDTH, width);
	}
}

void help_command(struct buffer *out, const struct command *command, size_t width)
{
	const struct manual *manual = command->manual;
	struct str rest = str_from(manual->description);

	buffer_format(out, "%s.\n\nUsage: coresift %s %s%s\n", manual->summary, manual->name,
		      command->takes_raw_words ? "" : "[OPTIONS] ", manual->operands);
	for (struct str paragraph; str_split(&rest, '\n', &paragraph);) {
		buffer_char(out, '\n');
		terminal_wrap(out, paragraph, 0, 0, width);
	}
	buffer_text(out, "\nExamples\n");
	for (const struct example *example = manual->examples; example->command; example++) {
		buffer_format(out, "  coresift %s\n      ", example->command);
		terminal_wrap(out, str_from(example->purpose), 6, 6, width);
	}
	write_options(out, "Options", manual->options, width);
	rest = str_from(command->borrows);
	buffer_text(out, rest.length ? "\nOptions of the analyses\n" : "");
	for (const struct option_spec *spec; (spec = command_next_borrowed(&rest));)
		write_option(out, spec, width);
	for (const struct option_group *group = option_groups; group->options; group++)
		if (command->groups & group->bit)
			write_options(out, group->title, group->options, width);
	write_tables(out, command->tables, width);
}

void help_drop_in(struct buffer *out, const struct drop_in *tool, size_t width)
{
	if (tool) {
		buffer_format(out, "Usage: %s %s\n\n%s.\n", tool->called, tool->operands,
			      tool->summary);
		write_options(out, "Flags", tool->flags, width);
		return;
	}
	buffer_text(out, "Usage: coresift compat NAME [ARG...]\n\nTools\n");
	for (size_t i = 0; (tool = drop_in_at(i)); i++)
		write_entry(out, tool->called, tool->summary, TERM_WIDTH + 2, width);
}
