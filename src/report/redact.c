#include "report/redact.h"

#include "base/buffer.h"

// Searching a sentence takes time that grows with the cube of its words.
enum { LONGEST_SENTENCE = 3000 };

// A sentence may cut a name short, but not to fewer bytes than this.
enum { HEAD_BYTES = 24 };

// What becomes of a column's text, if it is not a `secret_kind`.
enum { KEEP = SECRET_KINDS, DROP, SENTENCE, STACK, EVENT, OPERATION };

static const struct {
	const char *table; // NULL for any
	const char *column;
	int treatment;
} rules[] = {
	{"latency", "name", OPERATION},
	{"worst", "name", OPERATION},
	{"histogram", "name", OPERATION},
	{"changes", "name", SENTENCE},
	{"stall_causes", "name", SENTENCE}, // of a task, or of an interrupt
	{"stall_chain", "name", SENTENCE},
	{"new_antagonists", "name", SENTENCE},
	{"changes", "kind", EVENT},
	{"anomalies", "first", DROP},
	{"answers", "command", KEEP},
	{NULL, "command", DROP}, // it holds names quoted for a shell or a pattern
	{NULL, "name", SECRET_TASK},
	{NULL, "task", SECRET_TASK},
	{NULL, "next_name", SECRET_TASK},
	{NULL, "culprit", SENTENCE},
	{NULL, "vm", SECRET_VM},
	{NULL, "module", SECRET_PATH},
	{NULL, "path", SECRET_PATH},
	{NULL, "source", DROP},
	{NULL, "build_id", DROP},
	{NULL, "trace", SECRET_PATH},
	{NULL, "status", KEEP},
	{NULL, "device", KEEP},
	{NULL, "verdict", KEEP},
	{NULL, "change", KEEP},
	{NULL, "side", KEEP},
	{NULL, "host", SECRET_HOST},
	{NULL, "binary", SECRET_PATH},
	{NULL, "symbol", SECRET_SYMBOL},
	{NULL, "stack", STACK},
	{NULL, "event", EVENT},
	{NULL, "text", SENTENCE},
	{NULL, "detail", SENTENCE},
	{NULL, "kernel", SENTENCE},
	{NULL, "access", KEEP},
	{NULL, "arch", KEEP},
	{NULL, "format", KEEP},
	{NULL, "kind", KEEP},
	{NULL, "meaning", KEEP},
	{NULL, "metric", KEEP},
	{NULL, "needs", KEEP},
	{NULL, "reason", KEEP},
	{NULL, "scope", KEEP},
	{NULL, "state", KEEP},
	{NULL, "table", KEEP},
	{NULL, "target", KEEP},
};

static int treatment_of(const struct table *table, const struct column *column)
{
	if (!column_is_text(column))
		return KEEP;
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		if ((!rules[i].table || !strcmp(rules[i].table, table->spec.name)) &&
		    !strcmp(rules[i].column, column->name))
			return rules[i].treatment;
	return SECRET_NAME;
}

void redactor_deinit(struct redactor *redactor)
{
	intern_deinit(&redactor->secrets);
	intern_deinit(&redactor->heads);
	free(redactor->aliases.items);
	arena_deinit(&redactor->arena);
}

struct str redactor_learn(struct redactor *redactor, enum secret_kind kind, struct str text)
{
	static const char *const prefixes[SECRET_KINDS] = {"task", "vm",     "host", "trace",
							   "path", "symbol", "name"};

	// These are our own words for what has no name.
	if (!text.length || str_is(text, "[unknown]") || str_is(text, "swapper"))
		return text;

	struct str *alias = &ARRAY_AT(redactor->aliases, intern_id(&redactor->secrets, text));

	redactor->longest = MAX(redactor->longest, text.length);
	if (!alias->data && text.length > HEAD_BYTES)
		intern_id(&redactor->heads, str_head(text, HEAD_BYTES));
	if (!alias->data)
		*alias = arena_format(&redactor->arena, "%s-%zu", prefixes[kind],
				      ++redactor->issued[kind]);
	return *alias;
}

static bool splits_words(struct str text, size_t at)
{
	return at == 0 || at == text.length || !is_word(text.data[at - 1]) ||
	       !is_word(text.data[at]);
}

// The length of the longest secret that `text` starts with, in whole words.
static size_t match_secret(const struct redactor *redactor, struct str text, struct str *alias)
{
	for (size_t length = MIN(text.length, redactor->longest); length > 0; length--) {
		uint32_t id;

		if (splits_words(text, length) &&
		    intern_find(&redactor->secrets, str_head(text, length), &id)) {
			*alias = redactor->aliases.items[id];
			return length;
		}
	}
	return 0;
}

// The length of the longest start of a secret that `text` starts with, if that is a long one.
static size_t match_cut_secret(const struct redactor *redactor, struct str text, struct str *alias)
{
	size_t best = 0;
	uint32_t id;

	if (!intern_find(&redactor->heads, str_head(text, HEAD_BYTES), &id))
		return 0;
	for (id = 0; id < redactor->aliases.count; id++) {
		struct str secret = intern_text(&redactor->secrets, id);
		size_t same = 0;

		while (same < MIN(secret.length, text.length) &&
		       secret.data[same] == text.data[same])
			same++;
		if (same > best)
			*alias = redactor->aliases.items[id];
		best = MAX(best, same);
	}
	return best;
}

// The length of the absolute path that `text` starts with, less the punctuation after it.
static size_t match_path(struct str text)
{
	size_t length = str_starts(text, "/")
				? str_next_word(&(struct str){text.data, text.length}).length
				: 0;

	while (length && strchr(".,;:)", text.data[length - 1]))
		length--;
	return length > 1 ? length : 0;
}

static struct str redact_sentence(struct redactor *redactor, struct str text)
{
	SCOPED_BUFFER struct buffer out = {0};

	if (text.length > LONGEST_SENTENCE)
		return redactor_learn(redactor, SECRET_NAME, text);
	for (size_t at = 0; at < text.length;) {
		struct str rest = str_skip(text, at), alias = {0};
		size_t length = splits_words(text, at) ? match_secret(redactor, rest, &alias) : 0;

		if (length < HEAD_BYTES && splits_words(text, at))
			length = match_cut_secret(redactor, rest, &alias) ?: length;
		if ((!at || !is_word(text.data[at - 1])) && match_path(rest) > length) {
			length = match_path(rest);
			alias = redactor_learn(redactor, SECRET_PATH, str_head(rest, length));
		}
		// Our own advice, although nearly every recording has a task called perf.
		if (length <= strlen("perf") && str_starts(rest, "perf record"))
			length = 0;
		buffer_str(&out, length ? alias : str_head(rest, 1));
		at += MAX(length, 1);
	}
	return text.length ? arena_copy(&redactor->arena, buffer_view(&out)) : text;
}

static struct str redact_stack(struct redactor *redactor, struct str stack)
{
	SCOPED_BUFFER struct buffer out = {0};

	for (struct str frame; str_split(&stack, ';', &frame);) {
		buffer_str(&out, redactor_learn(redactor, SECRET_SYMBOL, frame));
		buffer_text(&out, stack.data ? ";" : "");
	}
	return arena_copy(&redactor->arena, buffer_view(&out));
}

// A probe or a program's own tracepoint, "provider:name", is named after the program's code.
// What follows the colon of a counter is a few letters: "cycles:ppp".
static bool is_own_event(struct str name)
{
	struct str provider, rest;

	return str_cut(name, ":", &provider, &rest) && !str_starts(provider, "lttng_") &&
	       (str_starts(provider, "probe") || rest.length > 3);
}

// The kernel names syscalls, softirqs, exits and disks. An interrupt names a device.
static bool is_own_operation(const struct table *table, size_t row)
{
	struct str kind = table_cell(table, row, "kind").text;

	return str_is(kind, "pair") || str_is(kind, "step");
}

static struct str redact_cell(struct redactor *redactor, const struct table *table, size_t row,
			      int treatment, struct str text)
{
	if (!text.data || treatment == DROP)
		return STR_UNKNOWN;
	if (treatment == SENTENCE)
		return redact_sentence(redactor, text);
	if (treatment == STACK)
		return redact_stack(redactor, text);
	if (treatment < SECRET_KINDS)
		return redactor_learn(redactor, (enum secret_kind)treatment, text);
	return (treatment == EVENT ? is_own_event(text) : is_own_operation(table, row))
		       ? redactor_learn(redactor, SECRET_NAME, text)
		       : text;
}

static void redact_columns(struct redactor *redactor, struct table *table, bool sentences)
{
	for (size_t i = 0; i < table->spec.column_count; i++) {
		int treatment = treatment_of(table, &table->spec.columns[i]);

		if (treatment == KEEP || (treatment == SENTENCE) != sentences)
			continue;
		for (size_t row = 0; row < table->row_count; row++) {
			struct str *text = &table_row(table, row)[i].text;

			*text = redact_cell(redactor, table, row, treatment, *text);
		}
	}
}

void redactor_apply(struct redactor *redactor, struct result *result)
{
	// Sentences come last, when every name that they may hold is known.
	ARRAY_EACH(table, result->tables)
		redact_columns(redactor, *table, false);
	ARRAY_EACH(table, result->tables)
		redact_columns(redactor, *table, true);
	ARRAY_EACH(warning, result->warnings)
		*warning = redact_sentence(redactor, *warning);
}
