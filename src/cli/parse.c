#include "cli/parse.h"

#include <unistd.h>

#include "base/suggest.h"

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

// The option in a word such as "--top", "--top=5", "-o" or "-oFILE".
struct spelling {
	struct str name;
	char letter;
	const char *value; // if it is attached
};

static struct spelling spelling_of(const char *word)
{
	if (word[1] != '-')
		return (struct spelling){.letter = word[1], .value = word[2] ? word + 2 : NULL};

	const char *equals = strchr(word, '=');

	return (struct spelling){.name = {word + 2, strcspn(word + 2, "=")},
				 .value = equals ? equals + 1 : NULL};
}

static bool is_spelt(void *context, const struct option_spec *spec)
{
	const struct spelling *spelling = context;

	return spelling->letter ? spelling->letter == spec->letter
				: str_is(spelling->name, spec->name);
}

// Before the command is known, an option is looked for in every command.
static bool takes_next_word(const command_list *commands, const char *word)
{
	struct spelling spelling = spelling_of(word);

	ARRAY_EACH(command, *commands) {
		const struct option_spec *spec = command_each_option(command, is_spelt, &spelling);

		if (spec)
			return spec->value && !spelling.value;
	}
	return false;
}

static char *const *first_operand(const command_list *commands, char *const *words)
{
	while (*words && is_option(*words) && strcmp(*words, "--") != 0)
		words += takes_next_word(commands, *words) && words[1] ? 2 : 1;
	return words;
}

static const struct command *find_command(const command_list *commands, const char *name)
{
	ARRAY_EACH(command, *commands)
		if (name && !strcmp(command->manual->name, name))
			return command;
	return NULL;
}

static struct error *unknown_command(const command_list *commands, const char *word)
{
	struct suggestion guess = {.typed = str_from(word)};

	ARRAY_EACH(command, *commands)
		suggestion_offer(&guess, command->manual->name);
	return suggestion_error(&guess, "command");
}

// A first word that is no command is a trace, unless it neither exists nor looks like a path.
static bool may_be_trace(const char *word)
{
	return strpbrk(word, "./-") || access(word, F_OK) == 0;
}

static bool offer_option(void *guess, const struct option_spec *spec)
{
	suggestion_offer(guess, spec->name);
	return false;
}

static struct error *unknown_option(const struct command *command, const char *word)
{
	struct str name = {word, strcspn(word, "=")};
	struct suggestion guess = {.typed = str_skip(name, strspn(word, "-"))};
	struct error *err = error_create(ERR_USAGE, "`%s` has no option '%.*s'",
					 command->manual->name, STR_ARGS(name));

	command_each_option(command, offer_option, &guess);
	if (guess.nearest)
		return error_remedy(err, "Did you mean '--%s'?", guess.nearest);
	return error_remedy(err, "See: coresift %s --help", command->manual->name);
}

static struct error *check_choice(const struct option_spec *spec, const char *value)
{
	SCOPED_FREE char *choices = xstrdup(spec->choices);
	SCOPED_FREE char *what = xformat("--%s", spec->name);
	struct suggestion guess = {.typed = str_from(value)};
	char *rest = choices;

	for (const char *choice; (choice = strsep(&rest, "|"));) {
		if (!strcmp(choice, value))
			return NULL;
		suggestion_offer(&guess, choice);
	}
	return suggestion_error(&guess, what);
}

// Advances `*at` to the option's last word.
static struct error *parse_option(struct invocation *call, char *const **at)
{
	struct spelling spelling = spelling_of(**at);
	const struct option_spec *spec = command_each_option(&call->command, is_spelt, &spelling);
	const char *value = spelling.value;

	if (!spec || (spelling.letter && value && !spec->value))
		return unknown_option(&call->command, **at);
	if (!spec->value && value)
		return error_create(ERR_USAGE, "--%s takes no value", spec->name);
	if (spec->value && !value && !(value = *++*at))
		return error_remedy(error_create(ERR_USAGE, "--%s needs a value", spec->name),
				    "--%s %s: %s", spec->name, spec->value, spec->help);
	if (value && spec->choices)
		TRY(check_choice(spec, value));
	options_set(&call->options, spec, value ? value : "");
	return NULL;
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static struct error *parse_words(struct invocation *call, char *const *words, char *const *name,
				 enum request *request)
{
	bool raw = false, dashes = false;

	for (char *const *at = words; *at; at++) {
		if (at == name) {
			raw = call->command.takes_raw_words && !(at[1] && asks_for_help(at[1]));
		} else if (raw || dashes || !is_option(*at)) {
			ARRAY_PUSH(call->operands, *at);
			call->operands_before_dashes += !dashes;
		} else if (!strcmp(*at, "--")) {
			dashes = true;
		} else if (asks_for_help(*at)) {
			*request = name ? SHOW_COMMAND_HELP : SHOW_OVERVIEW;
			break;
		} else if (!strcmp(*at, "--version") || !strcmp(*at, "-V")) {
			*request = SHOW_VERSION;
			break;
		} else {
			TRY(parse_option(call, &at));
		}
	}
	return NULL;
}

static struct error *parse_with(const command_list *commands, struct invocation *call,
				char *const *words, enum request *request)
{
	char *const *first = first_operand(commands, words);
	bool help = *first && !strcmp(*first, "help");
	const struct command *command = find_command(commands, help ? first[1] : *first);

	*request = RUN_COMMAND;
	if (!command && help && first[1])
		return unknown_command(commands, first[1]);
	if (!command && !help && *first && !may_be_trace(*first))
		return unknown_command(commands, *first);
	// The first command in the list is the default one.
	call->command = command ? *command : commands->items[0];
	if (help || (!*words && access(DEFAULT_TRACE, F_OK) != 0)) {
		*request = command ? SHOW_COMMAND_HELP : SHOW_OVERVIEW;
		return NULL;
	}
	return parse_words(call, words, command ? first : NULL, request);
}

struct error *invocation_parse(struct invocation *call, char *const *words, enum request *request)
{
	command_list commands = commands_list();
	struct error *err = parse_with(&commands, call, words, request);

	free(commands.items);
	return err;
}

void invocation_deinit(struct invocation *call)
{
	options_deinit(&call->options);
	free(call->operands.items);
}
