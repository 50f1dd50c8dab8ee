#include "manuals/man.h"

#include "base/utf8.h"
#include "cli/help.h"

enum { SOURCE_WIDTH = 72 };

// Formatters turn these into typography, which cannot be pasted into a shell.
static const char *const escapes[128] = {
	['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
	['^'] = "\\(ha", ['~'] = "\\(ti", ['`'] = "\\(ga",
};

static void write_escaped(struct buffer *out, struct str text)
{
	while (text.length) {
		uint32_t point = utf8_next(&text);

		if (point >= COUNT_OF(escapes))
			buffer_format(out, "\\[u%04X]", point);
		else if (escapes[point])
			buffer_text(out, escapes[point]);
		else
			buffer_char(out, (char)point);
	}
}

// `font` is B or I.
static void write_in_font(struct buffer *out, char font, struct str text)
{
	buffer_format(out, "\\f%c", font);
	write_escaped(out, text);
	buffer_text(out, "\\fR");
}

// An option that a sentence names is bold, and the punctuation after it is not.
static void write_word(struct buffer *out, struct str word)
{
	size_t option = 0;

	if (str_starts(word, "--"))
		while (option < word.length &&
		       (is_word(word.data[option]) || word.data[option] == '-'))
			option++;
	if (option)
		write_in_font(out, 'B', str_head(word, option));
	else if (word.data[0] == '.')
		buffer_text(out, "\\&"); // or it would be a request, at the start of a line
	write_escaped(out, str_skip(word, option));
}

static void write_prose(struct buffer *out, struct str text)
{
	size_t used = 0;

	for (struct str word; (word = str_next_word(&text)).length;) {
		SCOPED_BUFFER struct buffer marked = {0};

		write_word(&marked, word);
		if (used && used + marked.length > SOURCE_WIDTH) {
			buffer_char(out, '\n');
			used = 0;
		} else if (used) {
			buffer_char(out, ' ');
		}
		buffer_str(out, buffer_view(&marked));
		used += marked.length + 1;
	}
	buffer_char(out, '\n');
}

static void write_paragraphs(struct buffer *out, struct str text)
{
	for (struct str paragraph; str_split(&text, '\n', &paragraph);) {
		write_prose(out, paragraph);
		buffer_text(out, text.data ? ".PP\n" : "");
	}
}

// A bold term, and below it its explanation.
static void write_entry(struct buffer *out, const char *term, const char *text)
{
	buffer_text(out, ".TP\n.B ");
	write_escaped(out, str_from(term));
	buffer_char(out, '\n');
	write_prose(out, str_from(text));
}

static void write_head(struct buffer *out, const char *page, const char *summary,
		       struct edition edition)
{
	buffer_text(out, ".TH ");
	for (const char *at = page; *at; at++)
		buffer_char(out, (char)(is_letter(*at) ? *at & ~0x20 : *at));
	buffer_format(out, " 1 %s \"coresift %s\" \"coresift Manual\"\n", edition.date,
		      edition.version);
	// Names of options and columns must not be hyphenated.
	buffer_text(out, ".nh\n.ad l\n.SH NAME\n");
	write_escaped(out, str_from(page));
	buffer_text(out, " \\-\n");
	write_prose(out, str_from(summary));
}

// Placeholders are in italics, and flags in bold.
static void write_usage(struct buffer *out, struct str usage)
{
	while (usage.length) {
		size_t length = strcspn(usage.data, " []|.");

		if (length)
			write_in_font(out, usage.data[0] == '-' ? 'B' : 'I',
				      str_head(usage, length));
		else
			buffer_char(out, usage.data[length++]);
		usage = str_skip(usage, length);
	}
	buffer_char(out, '\n');
}

static void write_option(struct buffer *out, const struct option_spec *spec)
{
	SCOPED_FREE char *name = xformat("--%s", spec->name);

	buffer_text(out, ".TP\n");
	if (spec->letter)
		buffer_format(out, "\\fB\\-%c\\fR, ", spec->letter);
	write_in_font(out, 'B', str_from(name));
	if (spec->value) {
		buffer_char(out, ' ');
		write_in_font(out, spec->choices ? 'B' : 'I',
			      str_from(spec->choices ? spec->choices : spec->value));
	}
	buffer_char(out, '\n');
	write_prose(out, str_from(spec->help));
}

static void write_options(struct buffer *out, const struct option_spec *list)
{
	for (; list && list->name; list++)
		write_option(out, list);
}

static void write_groups(struct buffer *out, unsigned groups)
{
	for (const struct option_group *group = option_groups; group->options; group++) {
		if (!(groups & group->bit))
			continue;
		buffer_format(out, ".SS %s\n", group->title);
		write_options(out, group->options);
	}
}

static void write_example(struct buffer *out, const struct example *example)
{
	SCOPED_FREE char *line = xformat("coresift %s", example->command);

	write_entry(out, line, example->purpose);
}

static void write_tables(struct buffer *out, const struct table_spec *const *tables)
{
	buffer_text(out, tables ? ".SH TABLES\n" : "");
	for (; tables && *tables; tables++) {
		SCOPED_BUFFER struct buffer columns = {0};

		help_columns(&columns, *tables);
		write_entry(out, (*tables)->name, buffer_view(&columns).data);
	}
}

static void write_drop_ins(struct buffer *out)
{
	const struct drop_in *tool;

	buffer_text(out, ".SH TOOLS\n");
	for (size_t i = 0; (tool = drop_in_at(i)); i++) {
		SCOPED_FREE char *summary = xformat("%s.", tool->summary);

		buffer_format(out, ".SS %s\n", tool->called);
		write_in_font(out, 'B', str_from(tool->called));
		buffer_char(out, ' ');
		write_usage(out, str_from(tool->operands));
		buffer_text(out, ".PP\n");
		write_prose(out, str_from(summary));
		write_options(out, tool->flags);
	}
}

void man_command(struct buffer *out, const struct command *command, struct edition edition)
{
	const struct manual *manual = command->manual;
	SCOPED_FREE char *page = xformat("coresift-%s", manual->name);
	struct str borrowed = str_from(command->borrows);

	write_head(out, page, manual->summary, edition);
	buffer_format(out, ".SH SYNOPSIS\n.B coresift %s\n%s", manual->name,
		      command->takes_raw_words ? "" : "[\\fIOPTIONS\\fR] ");
	write_usage(out, str_from(manual->operands));
	buffer_text(out, ".SH DESCRIPTION\n");
	write_paragraphs(out, str_from(manual->description));
	buffer_text(out, ".SH EXAMPLES\n");
	for (const struct example *example = manual->examples; example->command; example++)
		write_example(out, example);
	if (command->takes_raw_words)
		write_drop_ins(out);
	else
		buffer_text(out, ".SH OPTIONS\n");
	write_options(out, manual->options);
	buffer_text(out, borrowed.length ? ".SS Options of the analyses\n" : "");
	for (const struct option_spec *spec; (spec = command_next_borrowed(&borrowed));)
		write_option(out, spec);
	write_groups(out, command->groups);
	write_tables(out, command->tables);
	buffer_text(out, ".SH SEE ALSO\n.BR coresift (1)\n");
}

static void write_exit_statuses(struct buffer *out)
{
	static const char *const meanings[] = {
		[EXIT_DONE] = "Done, also on a damaged trace that was read as far as it goes.",
		[EXIT_BAD_INPUT] = ("The input is unreadable, cannot answer the question, or is "
				    "damaged under --strict; or the output cannot be written."),
		[EXIT_USAGE] = "Wrong usage.",
		[EXIT_RULE_FAILED] = "A rule of check failed.",
	};

	buffer_text(out, ".SH EXIT STATUS\n");
	for (size_t status = 0; status < COUNT_OF(meanings); status++)
		write_entry(out, (char[]){(char)('0' + status), '\0'}, meanings[status]);
}

static void write_surroundings(struct buffer *out)
{
	buffer_text(out, ".SH ENVIRONMENT\n");
	write_entry(out, "COLUMNS", "The width of text output, if not the terminal's.");
	write_entry(out, "NO_COLOR", "Turns colour off, unless it is empty.");
	write_entry(out, "PERF_BUILDID_DIR", "perf's cache of binaries, if not ~/.debug.");
	write_entry(out, "TMPDIR", "Where temporary files go, if not in /tmp.");
	buffer_text(out, ".SH FILES\nBelow the prefix of the installation, such as /usr:\n");
	write_entry(out, "libexec/coresift", "Links by the old tools' names, to put on the PATH.");
	write_entry(out, "share/coresift", "Recordings to try, and the Spark job.");
	write_entry(out, "share/doc/coresift", "The tutorial, the definitions and the formats.");
}

void man_overview(struct buffer *out, const command_list *commands, struct edition edition)
{
	SCOPED_FREE char *defaults = help_defaults(commands);

	write_head(out, "coresift", HELP_PURPOSE, edition);
	buffer_text(out, ".SH SYNOPSIS\n.B coresift\n");
	write_usage(out, STR(HELP_USAGE));
	buffer_text(out, ".SH DESCRIPTION\n");
	write_prose(out, STR("coresift reads Linux traces and " HELP_PURPOSE "."));
	buffer_text(out, ".PP\n");
	write_prose(out, str_from(defaults));
	buffer_text(out, ".SH COMMANDS\n");
	ARRAY_EACH(command, *commands) {
		SCOPED_FREE char *summary = xformat("%s.", command->manual->summary);

		buffer_format(out, ".TP\n.BR coresift\\-%s (1)\n", command->manual->name);
		write_prose(out, str_from(summary));
	}
	buffer_text(out, ".SH OPTIONS\nEach command's page says which of these it takes.\n");
	write_options(out, help_options);
	write_groups(out, ~0U);
	write_exit_statuses(out);
	write_surroundings(out);
	buffer_text(out, ".SH EXAMPLES\n");
	ARRAY_EACH(command, *commands)
		write_example(out, command->manual->examples);
	buffer_text(out, ".SH SEE ALSO\n.BR perf\\-record (1),\n.BR trace\\-cmd (1),\n"
			 ".BR lttng (1)\n");
}
