#include "report/redact.h"

#include <ctype.h>

#include "base/buffer.h"
#include "report/assets.h"

// Searching a sentence takes time that grows with the cube of its words.
enum { LONGEST_SENTENCE = 3000 };

// A sentence may cut a name short, but not to fewer bytes than this.
enum { HEAD_BYTES = 24 };

void redactor_deinit(struct redactor *redactor)
{
	intern_deinit(&redactor->secrets);
	intern_deinit(&redactor->heads);
	intern_deinit(&redactor->prefixes);
	intern_deinit(&redactor->public_words);
	free(redactor->aliases.items);
	free(redactor->issued.items);
	buffer_deinit(&redactor->folded);
	arena_deinit(&redactor->arena);
}

// Where the alias of a secret is kept, which is unknown if the secret is new.
static struct str *add_secret(struct redactor *redactor, struct str text)
{
	redactor->longest = MAX(redactor->longest, text.length);
	if (text.length > HEAD_BYTES)
		intern_id(&redactor->heads, str_head(text, HEAD_BYTES));
	return &ARRAY_AT(redactor->aliases, intern_id(&redactor->secrets, text));
}

struct str redactor_learn(struct redactor *redactor, const char *prefix, struct str text)
{
	// These are our own words for what has no name, and the root of any tree.
	if (!text.length || str_is(text, "/") || str_is(text, "[unknown]") ||
	    str_is(text, "swapper"))
		return text;

	struct str *alias = add_secret(redactor, text);

	if (!alias->data) {
		uint32_t id = intern_id(&redactor->prefixes, str_from(prefix));

		*alias = arena_format(&redactor->arena, "%s-%zu", prefix,
				      ++ARRAY_AT(redactor->issued, id));
	}
	return *alias;
}

// The word that `text` starts with, which may be empty. Letters outside ASCII count.
static struct str leading_word(struct str text)
{
	size_t length = 0;

	while (length < text.length && (is_word(text.data[length]) || text.data[length] & 0x80))
		length++;
	return str_head(text, length);
}

// Takes the next word off `text`. It is empty at the end.
static struct str next_word(struct str *text)
{
	while (text->length && !leading_word(*text).length)
		*text = str_skip(*text, 1);

	struct str word = leading_word(*text);

	*text = str_skip(*text, word.length);
	return word;
}

// Valid until the next call.
static struct str in_lower_case(struct redactor *redactor, struct str word)
{
	redactor->folded.length = 0;
	for (size_t i = 0; i < word.length; i++)
		buffer_char(&redactor->folded, (char)tolower((unsigned char)word.data[i]));
	return buffer_view(&redactor->folded);
}

static void add_public_words(struct redactor *redactor, struct str text)
{
	for (struct str word; (word = next_word(&text)).length;)
		intern_id(&redactor->public_words, in_lower_case(redactor, word));
}

// A number, or a public word, perhaps in the plural or with a number: "waits", "12ms", "vcpu0".
static bool is_public_word(struct redactor *redactor, struct str word)
{
	const struct intern *known = &redactor->public_words;
	uint32_t id;

	word = in_lower_case(redactor, word);
	if (intern_find(known, word, &id) ||
	    (str_starts(word, "0x") &&
	     2 + strspn(word.data + 2, "0123456789abcdef") == word.length))
		return true;
	while (word.length && is_digit(word.data[0]))
		word = str_skip(word, 1);
	while (word.length && is_digit(word.data[word.length - 1]))
		word.length--;
	return !word.length || intern_find(known, word, &id) ||
	       (str_ends(word, "s") && intern_find(known, str_head(word, word.length - 1), &id));
}

static bool is_public_name(struct redactor *redactor, struct str text)
{
	uint32_t id;

	if (intern_find(&redactor->secrets, text, &id))
		return false;
	// The kernel has a pair of tracepoints for each syscall.
	if (!str_eat(&text, "sys_enter_"))
		str_eat(&text, "sys_exit_");
	for (struct str word; (word = next_word(&text)).length;)
		if (!is_public_word(redactor, word))
			return false;
	return true;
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

// The length of the absolute path that `text` starts with, less the punctuation after it. The
// kernel's own files, which advice names, are left to be judged word by word.
static size_t match_path(struct str text)
{
	if (str_starts(text, "/proc/") || str_starts(text, "/sys/kernel/"))
		return 0;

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
		return redactor_learn(redactor, "name", text);
	for (size_t at = 0; at < text.length;) {
		struct str rest = str_skip(text, at), alias = {0};
		size_t length = splits_words(text, at) ? match_secret(redactor, rest, &alias) : 0;

		if (length < HEAD_BYTES && splits_words(text, at))
			length = match_cut_secret(redactor, rest, &alias) ?: length;
		if ((!at || !is_word(text.data[at - 1])) && match_path(rest) > length) {
			length = match_path(rest);
			alias = redactor_learn(redactor, "path", str_head(rest, length));
		}
		// Our own advice, although nearly every recording has a task called perf.
		if (length <= strlen("perf") && str_starts(rest, "perf record"))
			length = 0;
		if (!length) {
			struct str word = leading_word(rest);

			length = MAX(word.length, 1);
			alias = is_public_word(redactor, word)
					? str_head(rest, length)
					: redactor_learn(redactor, "word", word);
		}
		buffer_str(&out, alias);
		at += length;
	}
	return text.length ? arena_copy(&redactor->arena, buffer_view(&out)) : text;
}

static struct str redact_stack(struct redactor *redactor, struct str stack)
{
	SCOPED_BUFFER struct buffer out = {0};

	for (struct str frame; str_split(&stack, ';', &frame);) {
		buffer_str(&out, redactor_learn(redactor, "symbol", frame));
		buffer_text(&out, stack.data ? ";" : "");
	}
	return arena_copy(&redactor->arena, buffer_view(&out));
}

// A sentence that repeats such text loses it whole, since its numbers and ordinary words may tell
// too much as well. A few bytes are only a place, such as "CPU 3".
static void leave_out(struct redactor *redactor, struct str text)
{
	if (text.length <= strlen("CPU 1023"))
		return;

	struct str *alias = add_secret(redactor, text);

	if (!alias->data)
		*alias = STR("...");
}

static bool has_word(const char *words, struct str word)
{
	struct str rest = str_from(words);

	for (struct str each; (each = str_next_word(&rest)).length;)
		if (str_equal(each, word))
			return true;
	return false;
}

void redactor_learn_events(struct redactor *redactor, const struct trace *trace)
{
	static const char kernel_subsystems[] =
		"block btrfs cgroup compaction exceptions ext4 f2fs filelock filemap ipi irq "
		"irq_vectors "
		"jbd2 kmem kvm kvmmmu lock migrate napi net nvme oom power raw_syscalls rcu sched "
		"scsi "
		"signal skb sock syscalls task tcp timer tlb vmscan workqueue writeback xfs";

	ARRAY_EACH(type, trace->types) {
		if (has_word(kernel_subsystems, (*type)->system))
			add_public_words(redactor, (*type)->name);
		else if ((*type)->kind == EV_OTHER)
			redactor_learn(redactor, "event", (*type)->name);
	}
}

static struct str redact_cell(struct redactor *redactor, const struct column *column,
			      enum text_origin origin, struct str text)
{
	switch (origin) {
	case TEXT_PUBLIC:
		add_public_words(redactor, text);
		return text;
	case TEXT_SENTENCE:
		return redact_sentence(redactor, text);
	case TEXT_STACK:
		return redact_stack(redactor, text);
	case TEXT_VERBATIM:
		leave_out(redactor, text);
		return STR_UNKNOWN;
	case TEXT_EITHER:
		if (is_public_name(redactor, text))
			return text;
		break;
	case TEXT_PRIVATE:
		break;
	}
	return redactor_learn(redactor, column->name, text);
}

// Redacts the cells of one origin.
static void redact_table(struct redactor *redactor, struct table *table, enum text_origin origin)
{
	for (size_t i = 0; i < table->spec.column_count; i++) {
		const struct column *column = &table->spec.columns[i];

		for (size_t row = 0; column_is_text(column) && row < table->row_count; row++) {
			struct str *text = &table_row(table, row)[i].text;
			bool is_public =
				column->public_kinds &&
				has_word(column->public_kinds, table_cell(table, row, "kind").text);

			if (text->data && origin == (is_public ? TEXT_PUBLIC : column->origin))
				*text = redact_cell(redactor, column, origin, *text);
		}
	}
}

static void redact_sentences(struct redactor *redactor, const sentence_list *sentences)
{
	ARRAY_EACH(sentence, *sentences)
		*sentence = redact_sentence(redactor, *sentence);
}

void redactor_apply(struct redactor *redactor, struct result *result)
{
	// Each step needs the public words and the secrets that those before it have met.
	static const enum text_origin steps[] = {TEXT_PUBLIC, TEXT_PRIVATE,  TEXT_STACK,
						 TEXT_EITHER, TEXT_VERBATIM, TEXT_SENTENCE};

	add_public_words(redactor, str_from(own_words));
	for (size_t i = 0; i < COUNT_OF(steps); i++)
		ARRAY_EACH(table, result->tables)
			redact_table(redactor, *table, steps[i]);
	result->heading = redact_sentence(redactor, result->heading);
	result->opening = redact_sentence(redactor, result->opening);
	result->health.sentence = redact_sentence(redactor, result->health.sentence);
	redact_sentences(redactor, &result->warnings);
	redact_sentences(redactor, &result->remarks);
	redact_sentences(redactor, &result->notes);
	result->next_command = result->next_purpose = STR_UNKNOWN;
}
