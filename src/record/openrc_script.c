// Reads the assignments of a shell script. Whatever only a shell could work out, be it a value or
// whether an assignment is made at all, leaves its variable unknown.
#include "base/lines.h"
#include "record/openrc.h"

enum { LONGEST_FILE = 256 << 10, LONGEST_WORD = 16 << 10 };

struct script {
	struct openrc *rc;
	struct str rest;
	uint64_t line; // of the command in hand
	int depth; // of ifs, loops, cases and functions
	bool is_conditional; // the command in hand may not run, or not in this shell
	struct str tested; // the X of the latest `if [ -z "$X" ]`
};

// One word of the shell, being read.
struct word {
	const struct openrc *rc;
	struct buffer text;
	bool needs_shell;
};

static struct str take_name(struct str *rest)
{
	size_t length = 0;

	while (length < rest->length && is_word(rest->data[length]))
		length++;

	struct str name = str_head(*rest, length);

	*rest = str_skip(*rest, length);
	return name;
}

static void skip_spaces(struct str *rest)
{
	while (rest->length && (is_space(rest->data[0]) || str_starts(*rest, "\\\n")))
		*rest = str_skip(*rest, 1);
}

// What follows a "$". Only the file's own variables are expanded.
static void expand(struct word *word, struct str *rest)
{
	bool braced = str_eat(rest, "{");
	struct str name = take_name(rest);
	const struct openrc_variable *variable = openrc_find(word->rc, name);

	if (!braced && !name.length && !(rest->length && strchr("('$?!#@*-[", rest->data[0])))
		buffer_char(&word->text, '$');
	else if ((braced && !str_eat(rest, "}")) || !variable || !variable->value)
		word->needs_shell = true;
	else
		buffer_text(&word->text, variable->value);
}

// Stops early once the word needs a shell. False if a quote is not closed.
static bool take_word(struct word *word, struct str *rest)
{
	char quote = 0;

	word->needs_shell = str_starts(*rest, "~");
	while (rest->length && !word->needs_shell && word->text.length <= LONGEST_WORD) {
		char c = rest->data[0];

		if (!quote && is_space(c))
			break;
		*rest = str_skip(*rest, 1);
		if (quote ? c == quote : c == '"' || c == '\'') {
			quote = (char)(quote ? 0 : c);
		} else if (quote != '\'' && c == '$') {
			expand(word, rest);
		} else if ((quote != '\'' && c == '`') || (!quote && strchr("()<>", c))) {
			word->needs_shell = true;
		} else if (quote != '\'' && c == '\\' && rest->length &&
			   (!quote || strchr("$`\"\\\n", rest->data[0]))) {
			buffer_write(&word->text, rest->data, rest->data[0] != '\n');
			*rest = str_skip(*rest, 1);
		} else {
			buffer_char(&word->text, c);
		}
	}
	return !quote || word->needs_shell || word->text.length > LONGEST_WORD;
}

static struct error *assign(struct script *self, struct str name, struct str value)
{
	return openrc_assign(self->rc, name, self->is_conditional ? STR_UNKNOWN : value,
			     self->line);
}

// Every NAME= in the text, or with `bare` every name that is not being read.
static struct error *give_up_on(struct script *self, struct str text, bool bare)
{
	while (text.length) {
		bool is_read = str_eat(&text, "${") || str_eat(&text, "$") || str_eat(&text, "-");
		struct str name = take_name(&text);

		if (!name.length && !is_read)
			text = str_skip(text, 1);
		else if (name.length && !is_read &&
			 (bare || str_starts(text, "=") || str_starts(text, "+=")))
			TRY(assign(self, name, STR_UNKNOWN));
	}
	return NULL;
}

// What follows the "=". Where we cannot tell the value's end, the rest is unknown too.
static struct error *read_value(struct script *self, struct str name, struct str *rest)
{
	struct word word = {self->rc};
	bool is_closed = take_word(&word, rest);
	bool is_known = is_closed && !word.needs_shell;
	struct error *err =
		!is_closed && str_starts(name, "OS_")
			? error_at_line(self->line, "a quote is not closed")
			: assign(self, name, is_known ? buffer_view(&word.text) : STR_UNKNOWN);

	buffer_deinit(&word.text);
	if (!err && !is_known) {
		err = give_up_on(self, *rest, false);
		*rest = STR("");
	}
	return err;
}

static struct error *read_assignments(struct script *self, struct str command, bool exports)
{
	for (struct str rest = command; skip_spaces(&rest), rest.length;) {
		if (exports && str_eat(&rest, "-x "))
			continue;

		struct str name = take_name(&rest);
		bool is_padded = !str_starts(rest, "=");

		skip_spaces(&rest);
		if (name.length && str_eat(&rest, "=")) {
			if (is_padded) // "NAME = value", as in a .env file
				skip_spaces(&rest);
			TRY(read_value(self, name, &rest));
		} else if (!exports || !name.length || str_starts(rest, "+=")) {
			// Such as the assignments that are only for the command which follows them.
			return give_up_on(self, command, false);
		}
	}
	return NULL;
}

static struct error *read_unset(struct script *self, struct str names)
{
	// As in: for key in $(set | grep ^OS_); do unset $key; done
	if (str_contains(names, "$") || str_contains(names, "`")) {
		ARRAY_EACH(variable, self->rc->variables)
			variable->value = NULL;
		self->rc->stands_alone = true;
		return NULL;
	}
	for (struct str name; (name = str_next_word(&names)).length;)
		if (!(self->is_conditional && str_equal(name, self->tested)))
			TRY(assign(self, name, STR("")));
	return NULL;
}

// Takes the words off that open and close blocks.
static void follow_blocks(struct script *self, struct str *command)
{
	for (;;) {
		struct str rest = *command, word = str_next_word(&rest), test = str_trim(rest);

		if (str_is_among(word, "if|for|while|until|case|select|{|(") ||
		    str_ends(word, "(){"))
			self->depth++;
		else if (str_is_among(word, "fi|done|esac|}|)"))
			self->depth -= self->depth > 0;
		else if (str_is(word, "function"))
			str_next_word(&rest);
		else if (!str_is_among(word, "then|else|elif|do|!|()") && !str_ends(word, "()") &&
			 !str_starts(test, "()") &&
			 !(self->depth && str_ends(word, ")") && !str_contains(word, "=")))
			return;
		if (!str_is(word, "then"))
			self->tested = STR_UNKNOWN;
		if (str_is(word, "if") && str_eat(&test, "[ -z \"$"))
			self->tested = take_name(&test);
		*command = rest;
	}
}

static struct error *read_command(struct script *self, struct str command)
{
	follow_blocks(self, &command);
	self->is_conditional |= self->depth > 0;
	command = str_trim(command);

	struct str rest = command, name = take_name(&rest);

	skip_spaces(&rest);
	if (str_starts(rest, "=") || str_starts(rest, "+="))
		return read_assignments(self, command, false);
	if (str_is_among(name, "export|declare|typeset|readonly"))
		return read_assignments(self, rest, true);
	if (str_is(name, "unset"))
		return read_unset(self, rest);
	if (str_is(name, "read"))
		return give_up_on(self, rest, true);
	return str_is_among(name, "eval|local") || str_starts(command, "(") ||
			       str_is(str_head(command, 1), ":")
		       ? give_up_on(self, command, false)
		       : NULL;
}

// The length of the command that starts the text. A quote runs past its line only in a value: the
// apostrophe of a title must not swallow the file.
static size_t command_length(struct str text)
{
	char quote = 0;
	int brackets = 0;
	bool has_value = false;

	for (size_t at = 0; at < text.length; at++) {
		char c = text.data[at], before = at ? text.data[at - 1] : ' ';

		if (c == '\n' && !has_value)
			return at;
		if (c == '\\' && quote != '\'')
			at++;
		else if (quote)
			quote = (char)(c == quote ? 0 : quote);
		else if (c == '"' || c == '\'' || c == '`')
			quote = c;
		else if (c == '(' || (c == '{' && before == '$'))
			brackets++;
		else if (brackets)
			brackets -= c == ')' || c == '}';
		else if (c == '\n' || c == ';' || c == '|' || (c == '&' && before != '>') ||
			 (c == '#' && is_space(before)))
			return at;
		else
			has_value |= c == '=';
	}
	return text.length;
}

// The lines of a here-document are data.
static void skip_document(struct script *self, struct str command)
{
	struct str end;

	if (!str_cut(command, "<<", NULL, &end) || str_starts(end, "<") ||
	    str_contains(command, "="))
		return;
	while (end.length && !is_word(end.data[0]))
		end = str_skip(end, 1);
	end = take_name(&end);
	for (struct str line;
	     str_split(&self->rest, '\n', &line) && !str_equal(str_trim(line), end);)
		continue;
}

static struct error *read_script(struct openrc *rc, struct str text)
{
	struct script self = {rc, text, 1};
	const char *counted = text.data;

	for (bool follows_test = false; self.rest.length;) {
		struct str command = str_head(self.rest, command_length(self.rest));

		for (; counted < command.data; counted++)
			self.line += *counted == '\n';
		self.rest = str_skip(self.rest, command.length);

		bool is_tested = str_eat(&self.rest, "&&") || str_eat(&self.rest, "||");
		bool is_apart =
			!is_tested && (str_eat(&self.rest, "|") || str_eat(&self.rest, "&"));

		if (!is_tested && !is_apart && !str_eat(&self.rest, ";"))
			str_split(&self.rest, '\n', &(struct str){0}); // with its comment
		self.is_conditional = follows_test || is_apart;
		TRY(read_command(&self, command));
		skip_document(&self, command);
		if (str_trim(command).length)
			follows_test = is_tested || is_apart;
	}
	return NULL;
}

static struct error *read_lines(struct openrc *rc, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;
	SCOPED_BUFFER struct buffer text = {0};

	lines_init(&lines, input);
	for (struct str line;;) {
		TRY(lines_next(&lines, &line));
		if (!line.data)
			break;
		if (text.length + line.length > LONGEST_FILE)
			return error_create(ERR_BAD_DATA, "it is larger than %d kB",
					    LONGEST_FILE >> 10);
		buffer_str(&text, line);
		buffer_char(&text, '\n');
	}
	if (input_damage(input))
		return error_create(ERR_BAD_DATA, "%s", input_damage(input));
	TRY(read_script(rc, buffer_view(&text)));
	ARRAY_EACH(variable, rc->variables)
		if (str_starts(str_from(variable->name), "OS_"))
			return NULL;
	return error_create(ERR_NO_ANSWER, "it sets no OS_ variable");
}

struct error *openrc_read(struct openrc *rc, struct input *input)
{
	return error_remedy(error_in_file(read_lines(rc, input), input_name(input)),
			    "An openrc file has lines such as: export OS_USERNAME=admin");
}
