#include "manuals/completion.h"

#include "cli/help.h"

typedef bool option_writer(void *out, const struct option_spec *spec);

enum value_kind { NO_VALUE, ANY_TEXT, A_CHOICE, A_PATH, A_FOLDER, A_TABLE, A_COLUMN };

static enum value_kind kind_of(const struct option_spec *spec)
{
	if (!spec->value)
		return NO_VALUE;
	if (spec->choices)
		return A_CHOICE;
	if (!strcmp(spec->name, "table"))
		return A_TABLE;
	if (!strcmp(spec->value, "COLUMN"))
		return A_COLUMN;
	if (!strcmp(spec->value, "DIR"))
		return A_FOLDER;
	return !strcmp(spec->value, "FILE") || !strcmp(spec->value, "PATH") ? A_PATH : ANY_TEXT;
}

static void write_choices(struct buffer *out, const struct option_spec *spec)
{
	for (const char *at = spec->choices; *at; at++)
		buffer_char(out, (char)(*at == '|' ? ' ' : *at));
}

// For the inside of single quotes, with a backslash before each character of `special`.
static void write_quoted(struct buffer *out, struct str text, const char *special)
{
	for (size_t i = 0; i < text.length; i++) {
		if (text.data[i] == '\'')
			buffer_text(out, "'\\'");
		else if (strchr(special, text.data[i]))
			buffer_char(out, '\\');
		buffer_char(out, text.data[i]);
	}
}

static void begin_lookup(struct buffer *out, const char *name)
{
	buffer_format(out, "_coresift_%s() {\n\tcase $1 in\n", name);
}

static void end_lookup(struct buffer *out)
{
	buffer_text(out, "\tesac\n}\n\n");
}

static void write_table_lookups(struct buffer *out, const command_list *commands)
{
	begin_lookup(out, "tables");
	ARRAY_EACH(command, *commands) {
		buffer_format(out, "\t%s) reply=(", command->manual->name);
		for (size_t i = 0; command->tables && command->tables[i]; i++)
			buffer_format(out, " %s", command->tables[i]->name);
		buffer_text(out, " ) ;;\n");
	}
	end_lookup(out);

	begin_lookup(out, "columns");
	ARRAY_EACH(command, *commands)
		for (size_t i = 0; command->tables && command->tables[i]; i++) {
			const struct table_spec *table = command->tables[i];
			const char *name = command->manual->name;

			buffer_format(out, "\t%s/%s", name, table->name);
			if (i == 0)
				buffer_format(out, " | %s/", name);
			buffer_text(out, ") reply=(");
			for (size_t column = 0; column < table->column_count; column++)
				buffer_format(out, " %s", table->columns[column].name);
			buffer_text(out, " ) ;;\n");
		}
	end_lookup(out);
}

static void write_each(struct buffer *out, const struct option_spec *list, option_writer *write)
{
	for (; list && list->name; list++)
		write(out, list);
}

// The options of each command, and of each drop-in under the name "compat/NAME".
static void write_option_lookup(struct buffer *out, const command_list *commands,
				option_writer *write)
{
	const struct drop_in *tool;

	begin_lookup(out, "options");
	ARRAY_EACH(command, *commands) {
		buffer_format(out, "\t%s%s) reply=(\n", command->manual->name,
			      command == commands->items ? " | ''" : "");
		command_each_option(command, write, out);
		write_each(out, help_options, write);
		buffer_text(out, "\t) ;;\n");
	}
	for (size_t i = 0; (tool = drop_in_at(i)); i++) {
		buffer_format(out, "\tcompat/%s) reply=(\n", tool->called);
		write_each(out, tool->flags, write);
		write(out, option_spec_find(help_options, STR("help")));
		buffer_text(out, "\t) ;;\n");
	}
	end_lookup(out);
}

// 'NAME:SUMMARY' for each command and each drop-in.
static void write_name_lookup(struct buffer *out, const command_list *commands)
{
	const struct drop_in *tool;

	begin_lookup(out, "names");
	buffer_text(out, "\tcommands) reply=(\n");
	ARRAY_EACH(command, *commands) {
		buffer_format(out, "\t\t'%s:", command->manual->name);
		write_quoted(out, str_from(command->manual->summary), "");
		buffer_text(out, "'\n");
	}
	buffer_text(out, "\t\t'help:Describe a command'\n\t) ;;\n\ttools) reply=(\n");
	for (size_t i = 0; (tool = drop_in_at(i)); i++) {
		buffer_format(out, "\t\t'%s:", tool->called);
		write_quoted(out, str_from(tool->summary), "");
		buffer_text(out, "'\n");
	}
	buffer_text(out, "\t) ;;\n");
	end_lookup(out);
}

// '--NAME -LETTER KIND CHOICE...', where the letter may be missing after its dash.
static bool write_bash_option(void *out, const struct option_spec *spec)
{
	static const char *const kinds[] = {
		[NO_VALUE] = "flag",   [ANY_TEXT] = "text",   [A_CHOICE] = "choice ",
		[A_PATH] = "path",     [A_FOLDER] = "folder", [A_TABLE] = "table",
		[A_COLUMN] = "column",
	};

	buffer_format(out, "\t\t'--%s -%.1s %s", spec->name, &spec->letter, kinds[kind_of(spec)]);
	if (spec->choices)
		write_choices(out, spec);
	buffer_text(out, "'\n");
	return false;
}

void completion_for_bash(struct buffer *out, const command_list *commands)
{
	write_name_lookup(out, commands);
	write_option_lookup(out, commands, write_bash_option);
	write_table_lookups(out, commands);
}

// As _arguments wants it, with the first sentence of its help.
static bool write_zsh_option(void *out, const struct option_spec *spec)
{
	static const char *const actions[] = {
		[ANY_TEXT] = " ",         [A_CHOICE] = "(",      [A_PATH] = "_files",
		[A_FOLDER] = "_files -/", [A_TABLE] = "->table", [A_COLUMN] = "->column",
	};
	struct str help = str_from(spec->help);

	if (!str_cut(help, ". ", &help, NULL))
		help.length -= str_ends(help, ".");
	if (spec->letter)
		buffer_format(out, "\t\t'*'{-%c%s,--%s%s}'[", spec->letter, spec->value ? "+" : "",
			      spec->name, spec->value ? "=" : "");
	else
		buffer_format(out, "\t\t'*--%s%s[", spec->name, spec->value ? "=" : "");
	write_quoted(out, help, "[]\\");
	buffer_char(out, ']');
	if (spec->value) {
		buffer_char(out, ':');
		write_quoted(out, str_from(spec->value), ":");
		buffer_format(out, ":%s", actions[kind_of(spec)]);
	}
	if (spec->choices) {
		write_choices(out, spec);
		buffer_char(out, ')');
	}
	buffer_text(out, "'\n");
	return false;
}

void completion_for_zsh(struct buffer *out, const command_list *commands)
{
	write_name_lookup(out, commands);
	write_option_lookup(out, commands, write_zsh_option);
	write_table_lookups(out, commands);
}
