#include "cli/drop_in_flags.h"

#include "base/suggest.h"

static const struct option_spec help_flag = {"help", .letter = 'h'};

struct parser {
	struct drop_in_call *call;
	const char *const *next, *const *end;
	bool wants_help;
};

static struct error *find_long(const struct option_spec *flags, struct str name,
			       const struct option_spec **out)
{
	const struct option_spec *found = option_spec_find(flags, name);
	struct suggestion guess = {.typed = name};

	if (found) {
		*out = found;
		return NULL;
	}
	if (str_equal(name, str_head(STR("help"), name.length)))
		found = &help_flag;
	for (const struct option_spec *flag = flags; flag->name; flag++) {
		suggestion_offer(&guess, flag->name);
		if (str_is(name, "help") ||
		    !str_equal(name, str_head(str_from(flag->name), name.length)))
			continue;
		if (found)
			return error_remedy(error_create(ERR_USAGE, "--%.*s could be --%s or --%s",
							 STR_ARGS(name), found->name, flag->name),
					    "Spell it out.");
		found = flag;
	}
	if (!found)
		return suggestion_error(&guess, "flag");
	*out = found;
	return NULL;
}

static const struct option_spec *find_short(const struct option_spec *flags, char letter)
{
	for (const struct option_spec *flag = flags; flag->name; flag++)
		if (flag->letter == letter)
			return flag;
	return letter == help_flag.letter ? &help_flag : NULL;
}

// `value` is what the flag's own word holds, or NULL.
static struct error *take_flag(struct parser *parser, const struct option_spec *flag,
			       const char *value)
{
	if (value && !flag->value)
		return error_create(ERR_USAGE, "--%s takes no value", flag->name);
	if (!value && flag->value && parser->next == parser->end)
		return error_create(ERR_USAGE, "--%s needs a value: %s", flag->name, flag->value);
	if (!value)
		value = flag->value ? *parser->next++ : "";
	if (flag == &help_flag)
		parser->wants_help = true;
	else
		options_set(&parser->call->flags, flag, value);
	return NULL;
}

static struct error *parse_long(struct parser *parser, const char *word)
{
	const struct option_spec *flag = &help_flag;
	size_t length = strcspn(word, "=");

	TRY(find_long(parser->call->tool->flags, (struct str){word, length}, &flag));
	return take_flag(parser, flag, word[length] ? word + length + 1 : NULL);
}

static struct error *parse_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option_spec *flag = find_short(parser->call->tool->flags, *letters);

		if (!flag)
			return error_remedy(error_create(ERR_USAGE, "unknown flag '-%c'", *letters),
					    "Run '%s --help' for its flags.",
					    parser->call->tool->called);
		if (flag->value && letters[1])
			return take_flag(parser, flag, letters + 1 + (letters[1] == '='));
		TRY(take_flag(parser, flag, NULL));
	}
	return NULL;
}

struct error *flags_parse(struct drop_in_call *call, const char *const *words, size_t count,
			  bool *wants_help)
{
	struct parser parser = {call, words, words + count};
	bool flags_are_over = !call->tool->flags;

	if (flags_are_over && count)
		parser.wants_help = !strcmp(words[0], "-h") || !strcmp(words[0], "--help");
	while (parser.next < parser.end && !parser.wants_help) {
		const char *word = *parser.next++;

		if (flags_are_over || word[0] != '-' || !word[1])
			ARRAY_PUSH(call->operands, word);
		else if (!strcmp(word, "--"))
			flags_are_over = true;
		else if (word[1] == '-')
			TRY(parse_long(&parser, word + 2));
		else
			TRY(parse_letters(&parser, word + 1));
	}
	ARRAY_PUSH(call->operands, NULL);
	call->operands.count--;
	*wants_help = parser.wants_help;
	return NULL;
}
