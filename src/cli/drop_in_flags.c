#include "cli/drop_in_flags.h"

#include <getopt.h>

#include "base/buffer.h"
#include "base/suggest.h"

static const struct option_spec help_flag = {"help", .letter = 'h'};

// What getopt_long returns for an operand, and for the first long flag.
enum { OPERAND = 1, FIRST_LONG = 256 };

// A tool's flags, and the same as getopt_long wants them.
struct flag_set {
	ARRAY(const struct option_spec *) specs;
	ARRAY(struct option) longs;
	struct buffer letters;
};

static void flag_set_add(struct flag_set *set, const struct option_spec *flag)
{
	ARRAY_PUSH(set->longs,
		   (struct option){.name = flag->name,
				   .has_arg = flag->value ? required_argument : no_argument,
				   .val = FIRST_LONG + (int)set->specs.count});
	ARRAY_PUSH(set->specs, flag);
	if (flag->letter)
		buffer_format(&set->letters, "%c%s", flag->letter, flag->value ? ":" : "");
}

static void flag_set_init(struct flag_set *set, const struct option_spec *flags)
{
	// Operands come in their order, and errors are ours to print.
	buffer_text(&set->letters, "-:");
	for (; flags->name; flags++)
		flag_set_add(set, flags);
	flag_set_add(set, &help_flag);
	ARRAY_PUSH(set->longs, (struct option){0});
}

static void flag_set_deinit(struct flag_set *set)
{
	free(set->specs.items);
	free(set->longs.items);
	buffer_deinit(&set->letters);
}

// NULL if the code is no flag's.
static const struct option_spec *flag_of_code(const struct flag_set *set, int code)
{
	if (code >= FIRST_LONG)
		return set->specs.items[code - FIRST_LONG];
	ARRAY_EACH(flag, set->specs)
		if (code && (*flag)->letter == code)
			return *flag;
	return NULL;
}

static struct error *unknown_long(const struct flag_set *set, const char *word)
{
	struct suggestion guess = {.typed = {word + 2, strcspn(word + 2, "=")}};
	const char *first = NULL;

	ARRAY_EACH(flag, set->specs) {
		suggestion_offer(&guess, (*flag)->name);
		if (strncmp((*flag)->name, guess.typed.data, guess.typed.length) != 0)
			continue;
		if (first)
			return error_remedy(error_create(ERR_USAGE, "--%.*s could be --%s or --%s",
							 STR_ARGS(guess.typed), first,
							 (*flag)->name),
					    "Spell it out.");
		first = (*flag)->name;
	}
	return suggestion_error(&guess, "flag");
}

// Why getopt_long refused `word`.
static struct error *bad_flag(const struct flag_set *set, const struct drop_in *tool,
			      const char *word)
{
	const struct option_spec *flag = flag_of_code(set, optopt);

	if (flag && flag->value)
		return error_create(ERR_USAGE, "--%s needs a value: %s", flag->name, flag->value);
	if (flag)
		return error_create(ERR_USAGE, "--%s takes no value", flag->name);
	if (!optopt)
		return unknown_long(set, word);
	return error_remedy(error_create(ERR_USAGE, "unknown flag '-%c'", optopt),
			    "Run '%s --help' for its flags.", tool->called);
}

// Leaves `optind` at the first of the operands that follow "--".
static struct error *take_flags(struct drop_in_call *call, int argc, char *const *argv,
				bool *wants_help)
{
	CLEANUP(flag_set_deinit) struct flag_set set = {0};
	int code;

	flag_set_init(&set, call->tool->flags);
	optind = 0;
	while (!*wants_help && (code = getopt_long(argc, argv, buffer_view(&set.letters).data,
						   set.longs.items, NULL)) != -1) {
		const struct option_spec *flag = flag_of_code(&set, code);

		if (code == OPERAND)
			ARRAY_PUSH(call->operands, optarg);
		else if (!flag)
			return bad_flag(&set, call->tool, argv[optind - 1]);
		else if (flag == &help_flag)
			*wants_help = true;
		else if (!flag->value)
			options_set(&call->flags, flag, "");
		else // argparse reads -x=v as -x v
			options_set(&call->flags, flag,
				    optarg + (code < FIRST_LONG && optarg != argv[optind - 1] &&
					      *optarg == '='));
	}
	return NULL;
}

struct error *flags_parse(struct drop_in_call *call, const char *const *words, size_t count,
			  bool *wants_help)
{
	size_t next = 1;

	*wants_help = count > 1 && (!strcmp(words[1], "-h") || !strcmp(words[1], "--help"));
	if (call->tool->flags && !*wants_help) {
		TRY(take_flags(call, (int)count, (char *const *)words, wants_help));
		next = (size_t)optind;
	}
	while (next < count)
		ARRAY_PUSH(call->operands, words[next++]);
	ARRAY_PUSH(call->operands, NULL);
	call->operands.count--;
	return NULL;
}
