#include "readers/tracepoint/labels.h"

#include "base/limits.h"

struct parser {
	struct str rest;
	int depth;
	bool failed;
};

static bool eat(struct parser *parser, const char *token)
{
	while (parser->rest.length && is_space(parser->rest.data[0]))
		parser->rest = str_skip(parser->rest, 1);
	return str_eat(&parser->rest, token);
}

static struct str take_word(struct parser *parser)
{
	size_t length = 0;

	eat(parser, "");
	while (length < parser->rest.length && is_word(parser->rest.data[length]))
		length++;

	struct str word = str_head(parser->rest, length);

	parser->rest = str_skip(parser->rest, length);
	return word;
}

static uint64_t parse_expression(struct parser *parser, int weakest);

static uint64_t parse_literal(struct parser *parser)
{
	struct str word = take_word(parser);
	uint64_t value = 0;

	while (word.length && strchr("uUlL", word.data[word.length - 1]))
		word.length--;
	parser->failed |= !str_to_uint(word, &value);
	return value;
}

// Skips what follows the "(" of a cast such as "(unsigned long)", if it is one.
static bool eat_cast(struct parser *parser)
{
	struct parser ahead = *parser;
	struct str word = take_word(&ahead);

	if (!word.length || is_digit(word.data[0]))
		return false;
	while (take_word(&ahead).length)
		continue;
	if (!eat(&ahead, ")"))
		return false;
	*parser = ahead;
	return true;
}

static uint64_t parse_operand(struct parser *parser)
{
	uint64_t value = 0;

	if (++parser->depth > LIMIT_NESTING) {
		parser->failed = true;
	} else if (eat(parser, "-")) {
		value = -parse_operand(parser);
	} else if (eat(parser, "~")) {
		value = ~parse_operand(parser);
	} else if (!eat(parser, "(")) {
		value = parse_literal(parser);
	} else if (eat_cast(parser)) {
		value = parse_operand(parser);
	} else {
		value = parse_expression(parser, 0);
		parser->failed |= !eat(parser, ")");
	}
	parser->depth--;
	return value;
}

static uint64_t apply(char operation, uint64_t left, uint64_t right)
{
	switch (operation) {
	case '|':
		return left | right;
	case '&':
		return left & right;
	case '<':
		return right < 64 ? left << right : 0;
	case '>':
		return right < 64 ? left >> right : 0;
	case '+':
		return left + right;
	case '-':
		return left - right;
	default:
		return left * right;
	}
}

static uint64_t parse_expression(struct parser *parser, int weakest)
{
	static const struct {
		const char *token;
		int strength;
	} operators[] = {{"|", 0}, {"&", 1}, {"<<", 2}, {">>", 2}, {"+", 3}, {"-", 3}, {"*", 4}};
	uint64_t value = parse_operand(parser);

	for (size_t i = 0; i < COUNT_OF(operators) && !parser->failed;) {
		if (operators[i].strength >= weakest && eat(parser, operators[i].token)) {
			value = apply(operators[i].token[0], value,
				      parse_expression(parser, operators[i].strength + 1));
			i = 0;
		} else {
			i++;
		}
	}
	return value;
}

// Reads `{ VALUE, "WORD" }` entries for as long as they follow one another.
static void parse_entries(struct arena *arena, struct parser *parser, struct label_table *table)
{
	ARRAY(struct label) labels = {0};

	for (struct str entry;
	     eat(parser, "{") && str_cut(parser->rest, "}", &entry, &parser->rest);) {
		struct parser inner = {.rest = entry};
		struct label label = {.value = parse_expression(&inner, 0)};

		if (!inner.failed && eat(&inner, ",") && eat(&inner, "\"") &&
		    str_cut(inner.rest, "\"", &label.word, NULL))
			ARRAY_PUSH(labels, label);
		eat(parser, ",");
	}
	table->count = labels.count;
	table->labels = arena_alloc(arena, labels.count * sizeof(struct label));
	if (labels.count)
		memcpy(table->labels, labels.items, labels.count * sizeof(struct label));
	free(labels.items);
}

// `before` is the text since the previous table.
static void parse_guard(struct str before, struct label_table *table)
{
	struct parser parser = {0};

	while (str_cut(before, "REC->", NULL, &before))
		parser.rest = before;

	struct str field = take_word(&parser);

	if (!eat(&parser, "=="))
		return;
	table->guard_value = parse_literal(&parser);
	eat(&parser, ")");
	if (!parser.failed && eat(&parser, "?") && !str_trim(parser.rest).length)
		table->guard_field = field;
}

// Reads from the "(" of the call up to its first entry.
static bool parse_subject(struct parser *parser, struct label_table *table)
{
	while (eat(parser, "("))
		eat_cast(parser);
	if (!eat(parser, "REC->"))
		return false;
	table->field = take_word(parser);
	while (eat(parser, ")"))
		continue;
	table->mask = eat(parser, "&") ? parse_expression(parser, 0) : UINT64_MAX;
	if (parser->failed)
		table->mask = UINT64_MAX;
	while (parser->rest.length && parser->rest.data[0] != '{')
		parser->rest = str_skip(parser->rest, 1);
	return true;
}

struct label_table *label_tables_parse(struct arena *arena, struct str print_format)
{
	struct label_table *first = NULL, **link = &first;
	struct parser parser = {.rest = print_format};

	for (struct str before; str_cut(parser.rest, "__print_", &before, &parser.rest);) {
		struct str function = take_word(&parser);
		struct label_table table = {.is_flags = str_starts(function, "flags")};

		parser.failed = false;
		if (!(table.is_flags || str_starts(function, "symbolic")) ||
		    !parse_subject(&parser, &table))
			continue;
		parse_guard(before, &table);
		parse_entries(arena, &parser, &table);
		*link = ARENA_NEW(arena, struct label_table);
		**link = table;
		link = &(*link)->next;
	}
	return first;
}

struct str label_table_find(const struct label_table *table, uint64_t value)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->labels[i].value == (value & table->mask))
			return table->labels[i].word;
	return STR_UNKNOWN;
}
