#include "analyses/profile/choices.h"

#include "base/limits.h"
#include "base/lines.h"
#include "base/suggest.h"
#include "symbols/demangle.h"

const struct option_spec profile_options[] = {
	{"by", "KEYS",
	 "Group by any of cpu, task, binary, module, symbol and line, separated by commas. The "
	 "default is binary,symbol."},
	{"inline", NULL, "Show inlined functions as frames of their own, from debug information."},
	{"overloads", NULL, "Tell overloaded functions apart by their parameters."},
	{"callers", "SYMBOL", "Show who called this function, as a tree."},
	{"callees", "SYMBOL", "Show what this function called, as a tree."},
	{"invert", NULL, "Start stacks and flame graphs at their leaves."},
	{"binary", "REGEX",
	 "Only the binaries whose name, path or module matches. May be repeated."},
	{"symbol", "REGEX", "Only the symbols that match. May be repeated."},
	{"symbols-from", "FILE",
	 "Only the symbols that this file lists, one on each line, or that this ELF file defines. "
	 "May be repeated.",
	 .is_input = true},
	{"event", "REGEX", "Only the events whose name matches. May be repeated."},
	{"off-cpu", NULL,
	 "Weigh the stack at each sched_switch by the time until its task ran again."},
	{"wall", NULL,
	 "Divide all of each task's time, on the CPU and off it, with the cause of each wait."},
	{"stacks", NULL, "Also make the table of whole stacks."},
	{"kallsyms", "FILE", "A copy of the recorded machine's /proc/kallsyms.", .is_input = true},
	{"symfs", "DIR",
	 "Look for binaries under this root, and among the files in it by their build ids. May be "
	 "repeated."},
	{"debuginfod", NULL,
	 "Fetch missing binaries and debug files from the servers in $DEBUGINFOD_URLS."},
	{0},
};

static struct error *parse_keys(struct choices *choices, struct str list)
{
	const struct {
		const char *name;
		bool *is_chosen;
	} keys[] = {
		{"cpu", &choices->by.cpu},       {"task", &choices->by.task},
		{"binary", &choices->by.binary}, {"module", &choices->by.module},
		{"symbol", &choices->by.symbol}, {"line", &choices->by.line},
	};

	for (struct str word; str_split(&list, ',', &word);) {
		struct suggestion guess = {.typed = str_trim(word)};
		size_t i = 0;

		while (i < COUNT_OF(keys) && !str_is_any_case(guess.typed, keys[i].name))
			suggestion_offer(&guess, keys[i++].name);
		if (i == COUNT_OF(keys))
			return suggestion_error(&guess, "--by key");
		*keys[i].is_chosen = true;
	}
	choices->by.module |= choices->by.binary && choices->by.symbol;
	return NULL;
}

static struct error *add_patterns(pattern_list *list, const struct options *options,
				  const char *option)
{
	const char *text;

	for (size_t i = 0; (text = options_nth(options, option + strlen("--"), i)); i++) {
		struct pattern *pattern;

		TRY(pattern_create(str_from(text), option, &pattern));
		ARRAY_PUSH(*list, pattern);
	}
	return NULL;
}

// A trace may have a name as it is, demangled, or with its parameters too.
static void list_symbol(struct choices *choices, const char *name)
{
	SCOPED_BUFFER struct buffer scratch = {0};

	intern_id(&choices->listed_symbols, str_from(name));
	intern_id(&choices->listed_symbols, demangle(name, false, &scratch));
	intern_id(&choices->listed_symbols, demangle(name, true, &scratch));
}

static void list_elf_symbol(void *choices, const struct elf_symbol *symbol)
{
	if (strnlen(symbol->name, LIMIT_SYMBOL_BYTES) < LIMIT_SYMBOL_BYTES)
		list_symbol(choices, symbol->name);
}

static struct error *list_elf_symbols(struct choices *choices, struct input *input)
{
	SCOPED(elf_file) struct elf_file *file = elf_file_open(input_path(input));
	SCOPED_BUFFER struct buffer bytes = {0};

	if (!file) { // a pipe, or compressed
		TRY(input_read_all(input, LIMIT_SYMBOL_NAME_BYTES, &bytes));
		file = elf_file_from_memory(buffer_view(&bytes), input_name(input));
	}
	if (file)
		elf_file_each_symbol(file, list_elf_symbol, choices);
	return NULL;
}

static struct error *list_lines(struct choices *choices, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;

	lines_init(&lines, input);
	for (;;) {
		struct str line;

		TRY(lines_next(&lines, &line));
		if (!line.data)
			return NULL;

		SCOPED_FREE char *name = str_dup(str_trim(line));

		if (*name)
			list_symbol(choices, name);
	}
}

static struct error *read_list(struct choices *choices, const char *path)
{
	SCOPED(input) struct input *input = NULL;
	struct str head;

	TRY(input_open(path, &input));
	TRY(input_head(input, &head));
	TRY(str_starts(head, ELFMAG) ? list_elf_symbols(choices, input)
				     : list_lines(choices, input));
	choices->has_list = true;
	if (choices->listed_symbols.texts.count)
		return NULL;
	return error_remedy(error_create(ERR_BAD_DATA, "it names no symbol"),
			    "Give --symbols-from a text with one name on each line, or an ELF file "
			    "that is not stripped.");
}

static bool option_is(const struct options *options, const char *name, const char *value)
{
	return str_is(str_from(options_text(options, name)), value);
}

static struct error *parse_fold(struct fold_request *fold, const struct options *options)
{
	const char *callers = options_text(options, "callers");
	const char *callees = options_text(options, "callees");

	fold->is_inverted = options_has(options, "invert");
	if (!!callers + !!callees + fold->is_inverted > 1)
		return error_create(ERR_USAGE,
				    "give only one of --callers, --callees and --invert");
	fold->focus = str_from(callers ? callers : callees);
	fold->wants_callers = callers != NULL;
	return NULL;
}

struct error *choices_init(struct choices *choices, const struct options *options)
{
	const char *keys = options_text(options, "by"), *path;
	bool is_folded = option_is(options, "format", "folded");
	bool names_stacks = option_is(options, "table", "stacks");

	TRY(parse_keys(choices, str_from(keys ? keys : "binary,symbol")));
	TRY(parse_fold(&choices->fold, options));
	choices->mode = options_has(options, "off-cpu") ? SAMPLES_OFF_CPU : SAMPLES_ON_CPU;
	if (options_has(options, "wall") && choices->mode == SAMPLES_OFF_CPU)
		return error_create(ERR_USAGE, "give only one of --wall and --off-cpu");
	if (options_has(options, "wall"))
		choices->mode = SAMPLES_WALL;
	choices->inlines = options_has(options, "inline");
	choices->overloads = options_has(options, "overloads");
	choices->is_chart = option_is(options, "format", "svg");
	choices->by.cpu |= choices->is_chart;
	choices->streams_stacks =
		is_folded || (names_stacks && (option_is(options, "format", "csv") ||
					       option_is(options, "format", "json")));
	choices->wants_stacks = options_has(options, "stacks") || is_folded || names_stacks ||
				choices->fold.is_inverted ||
				(choices->is_chart && !options_has(options, "table"));
	TRY(add_patterns(&choices->events, options, "--event"));
	TRY(add_patterns(&choices->binaries, options, "--binary"));
	TRY(add_patterns(&choices->symbols, options, "--symbol"));
	for (size_t i = 0; (path = options_nth(options, "symbols-from", i)); i++)
		TRY(error_in_file(read_list(choices, path), path));
	return NULL;
}

void choices_deinit(struct choices *choices)
{
	pattern_list *lists[] = {&choices->events, &choices->binaries, &choices->symbols};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		ARRAY_EACH(pattern, *lists[i])
			pattern_destroy(*pattern);
		free(lists[i]->items);
	}
	intern_deinit(&choices->listed_symbols);
}

static bool any_matches(const pattern_list *patterns, struct str text)
{
	ARRAY_EACH(pattern, *patterns)
		if (text.data && pattern_matches(*pattern, text))
			return true;
	return false;
}

static bool has_event(const void *chooser, struct str name)
{
	const struct choices *choices = chooser;

	return !choices->events.count || any_matches(&choices->events, name);
}

bool choices_have_binary(const struct choices *choices, const struct binary *binary)
{
	return !choices->binaries.count || any_matches(&choices->binaries, binary->name) ||
	       any_matches(&choices->binaries, binary->path) ||
	       any_matches(&choices->binaries, binary->module);
}

static bool has_place(const void *chooser, const struct place *place)
{
	const struct choices *choices = chooser;
	uint32_t id;

	if (!choices_have_binary(choices, place->binary))
		return false;
	if (!choices->symbols.count && !choices->has_list)
		return true;
	return any_matches(&choices->symbols, place->symbol) ||
	       (place->symbol.data && intern_find(&choices->listed_symbols, place->symbol, &id));
}

struct samples_request choices_request(const struct choices *choices)
{
	return (struct samples_request){
		.mode = choices->mode,
		.by = choices->by,
		.keeps_stacks = choices_keep_stacks(choices),
		.symbols = {.inlines = choices->inlines, .parameters = choices->overloads},
		.has_event = has_event,
		.has_place = has_place,
		.chooser = choices,
	};
}
