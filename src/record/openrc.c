#include "record/openrc.h"

#include "base/lines.h"

enum { MOST_VARIABLES = 256, LONGEST_VALUE = 8 << 10, LONGEST_FILE = 256 << 10 };

// One word of the shell, being read.
struct word {
	const struct openrc *rc;
	struct buffer text;
	bool needs_shell;
};

void openrc_deinit(struct openrc *rc)
{
	free(rc->variables.items);
	arena_deinit(&rc->arena);
}

static struct openrc_variable *find(const struct openrc *rc, struct str name)
{
	ARRAY_EACH(variable, rc->variables)
		if (str_is(name, variable->name))
			return variable;
	return NULL;
}

const struct openrc_variable *openrc_find(const struct openrc *rc, const char *name)
{
	return find(rc, str_from(name));
}

const char *openrc_get(const struct openrc *rc, const char *name)
{
	const struct openrc_variable *variable = openrc_find(rc, name);
	const char *value = variable && variable->value ? variable->value : getenv(name);

	return value && *value ? value : NULL;
}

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
	while (rest->length && is_space(rest->data[0]))
		*rest = str_skip(*rest, 1);
}

// What follows a "$". Only the file's own variables are expanded.
static void expand(struct word *word, struct str *rest)
{
	bool braced = str_eat(rest, "{");
	struct str name = take_name(rest);
	const struct openrc_variable *variable = find(word->rc, name);

	if (!braced && !name.length && !str_starts(*rest, "(") && !str_starts(*rest, "'") &&
	    !str_starts(*rest, "$"))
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

	while (rest->length && !word->needs_shell && word->text.length <= LONGEST_VALUE) {
		char c = rest->data[0];

		if (!quote && (is_space(c) || c == ';'))
			break;
		*rest = str_skip(*rest, 1);
		if (quote ? c == quote : c == '"' || c == '\'') {
			quote = (char)(quote ? 0 : c);
		} else if (quote != '\'' && c == '$') {
			expand(word, rest);
		} else if (quote != '\'' && c == '`') {
			word->needs_shell = true;
		} else if (quote != '\'' && c == '\\' && rest->length &&
			   (!quote || strchr("$`\"\\", rest->data[0]))) {
			buffer_char(&word->text, rest->data[0]);
			*rest = str_skip(*rest, 1);
		} else {
			buffer_char(&word->text, c);
		}
	}
	return !quote || word->needs_shell || word->text.length > LONGEST_VALUE;
}

static struct error *assign(struct openrc *rc, struct str name, struct str value, uint64_t line)
{
	struct openrc_variable *variable = find(rc, name);

	if (value.length > LONGEST_VALUE)
		return error_at_line(line, "a value is longer than %d bytes", LONGEST_VALUE);
	if (!variable && rc->variables.count == MOST_VARIABLES)
		return error_at_line(line, "it sets more than %d variables", MOST_VARIABLES);
	if (!variable) {
		ARRAY_PUSH(rc->variables,
			   (struct openrc_variable){arena_copy(&rc->arena, name).data});
		variable = &rc->variables.items[rc->variables.count - 1];
	}
	variable->value = arena_copy(&rc->arena, value).data;
	variable->line = line;
	return NULL;
}

// What follows the "=". The rest of the line is dropped where we cannot tell the value's end.
static struct error *read_value(struct openrc *rc, struct str name, struct str *rest, uint64_t line)
{
	struct word word = {rc};
	bool is_closed = take_word(&word, rest);
	bool is_known = is_closed && !word.needs_shell;
	struct error *err =
		!is_closed && str_starts(name, "OS_")
			? error_at_line(line, "a quote is not closed")
			: assign(rc, name, is_known ? buffer_view(&word.text) : STR_UNKNOWN, line);

	if (!is_known)
		*rest = STR("");
	buffer_deinit(&word.text);
	return err;
}

// Assignments, `export` and `unset`, up to the first word that is anything else.
static struct error *read_line(struct openrc *rc, struct str rest, uint64_t line)
{
	for (bool exports = false, unsets = false;;) {
		skip_spaces(&rest);
		if (str_eat(&rest, ";")) {
			exports = unsets = false;
			continue;
		}
		if (exports && str_eat(&rest, "-x "))
			continue;

		struct str name = take_name(&rest);
		bool is_padded = !str_starts(rest, "=");

		if (!name.length)
			return NULL;
		skip_spaces(&rest);
		if (str_eat(&rest, "=")) {
			if (is_padded) // "NAME = value", as in a .env file
				skip_spaces(&rest);
			TRY(read_value(rc, name, &rest, line));
		} else if (unsets) {
			TRY(assign(rc, name, STR(""), line));
		} else if (!exports) {
			exports = str_is(name, "export") || str_is(name, "declare");
			unsets = str_is(name, "unset");
			if (!exports && !unsets)
				return NULL;
		}
	}
}

static struct error *read_lines(struct openrc *rc, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;
	struct str line;

	lines_init(&lines, input);
	for (size_t bytes = 0;; bytes += line.length + 1) {
		TRY(lines_next(&lines, &line));
		if (!line.data)
			break;
		if (bytes + line.length > LONGEST_FILE)
			return error_create(ERR_BAD_DATA, "it is larger than %d kB",
					    LONGEST_FILE >> 10);
		TRY(read_line(rc, line, lines.number));
	}
	if (input_damage(input))
		return error_create(ERR_BAD_DATA, "%s", input_damage(input));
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
