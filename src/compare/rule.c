#include "compare/rule.h"

#include "base/escape.h"
#include "base/limits.h"
#include "base/suggest.h"
#include "base/utf8.h"

struct parser {
	struct str text, rest;
	struct rule *rule;
};

static const struct column row_count_column = {RULE_ROW_COUNT, COL_COUNT, ROLE_TOTAL};

// Gives an error a remedy that shows the rule with a mark under `place`.
static struct error *point_at(const struct parser *parser, struct str place, struct error *err)
{
	SCOPED_BUFFER struct buffer before = {0};
	SCOPED_FREE char *advice = TAKE(err->remedy);

	escape_terminal(&before, str_head(parser->text, (size_t)(place.data - parser->text.data)));
	return error_remedy(err, "%.*s\n%*s^%s%s", STR_ARGS(parser->text),
			    (int)utf8_width(buffer_view(&before)), "", advice ? "\n" : "",
			    advice ? advice : "");
}

static struct error *expected(const struct parser *parser, const char *what)
{
	return point_at(parser, parser->rest,
			error_remedy(error_create(ERR_USAGE, "the rule needs %s here", what),
				     "A rule is like: tasks[name=^audio$].wait_max < 5ms"));
}

static bool eat(struct parser *parser, const char *token)
{
	parser->rest = str_trim(parser->rest);
	return str_eat(&parser->rest, token);
}

static struct str take_word(struct parser *parser)
{
	size_t length = 0;

	parser->rest = str_trim(parser->rest);
	while (length < parser->rest.length && is_word(parser->rest.data[length]))
		length++;

	struct str word = str_head(parser->rest, length);

	parser->rest = str_skip(parser->rest, length);
	return word;
}

static struct error *parse_table(struct parser *parser, const struct table_spec *const *tables)
{
	struct suggestion guess = {.typed = take_word(parser)};

	if (!guess.typed.length)
		return expected(parser, "a table");
	for (; *tables; tables++) {
		parser->rule->table = *tables;
		if (str_is_any_case(guess.typed, (*tables)->name))
			return NULL;
		suggestion_offer(&guess, (*tables)->name);
	}
	return point_at(parser, guess.typed, suggestion_error(&guess, "table"));
}

static struct error *parse_column(struct parser *parser, struct str *word,
				  const struct column **out)
{
	const struct table names = {.spec = *parser->rule->table};

	if (!(*word = take_word(parser)).length)
		return expected(parser, "a column");

	SCOPED_FREE char *lower = str_dup(*word);

	for (char *letter = lower; *letter; letter++)
		*letter = is_letter(*letter) ? (char)(*letter | 0x20) : *letter;

	int index = table_find_column(&names, str_from(lower));

	if (index < 0 && strcmp(lower, RULE_ROW_COUNT) != 0)
		return point_at(parser, *word, table_unknown_column(&names, *word));
	*out = index < 0 ? &row_count_column : &names.spec.columns[index];
	return NULL;
}

// Returns the outcomes that pass, or 0 if no comparison is next.
static unsigned take_comparison(struct parser *parser, bool *is_exact)
{
	static const struct {
		const char *token;
		unsigned passing;
	} comparisons[] = {
		{"<=", LESS | EQUAL},
		{">=", GREATER | EQUAL},
		{"==", EQUAL},
		{"!==", LESS | GREATER},
		{"!=", LESS | GREATER},
		{"≤", LESS | EQUAL},
		{"≥", GREATER | EQUAL},
		{"≠", LESS | GREATER},
		{"<", LESS},
		{">", GREATER},
		{"=", EQUAL},
	};

	for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
		if (!eat(parser, comparisons[i].token))
			continue;
		if (is_exact)
			*is_exact = str_ends(str_from(comparisons[i].token), "==");
		return comparisons[i].passing;
	}
	return 0;
}

static bool starts_selector(struct str text)
{
	struct parser ahead = {.rest = text};

	return take_word(&ahead).length && take_comparison(&ahead, NULL);
}

// A pattern may hold brackets and commas of its own. It ends at the bracket that closes the
// selectors, or at a comma that another selector follows.
static size_t pattern_length(struct str text)
{
	int depth = 0;

	for (size_t at = 0; at < text.length; at++) {
		char letter = text.data[at];

		if (letter == '\\')
			at++;
		else if (letter == '[')
			depth++;
		else if ((letter == ']' && depth-- == 0) ||
			 (letter == ',' && !depth && starts_selector(str_skip(text, at + 1))))
			return at;
	}
	return text.length;
}

// In quotes, a value may hold anything but its closing quote before a comma or a bracket.
static struct str take_value(struct parser *parser)
{
	struct str text = str_trim(parser->rest);

	for (size_t at = 1; at < text.length && strchr("'\"", text.data[0]); at++) {
		parser->rest = str_trim(str_skip(text, at + 1));
		if (text.data[at] == text.data[0] &&
		    (str_starts(parser->rest, "]") || str_starts(parser->rest, ",")))
			return str_skip(str_head(text, at), 1);
	}

	size_t length = pattern_length(text);

	parser->rest = str_skip(text, length);
	return str_trim(str_head(text, length));
}

static struct error *parse_selector(struct parser *parser)
{
	struct rule *rule = parser->rule;
	const struct column *column = &row_count_column;
	struct selector_text text = {0};
	struct str word;

	TRY(parse_column(parser, &word, &column));
	if (column == &row_count_column)
		return point_at(parser, word,
				error_create(ERR_USAGE, RULE_ROW_COUNT " cannot choose rows"));
	if (rule->selectors.count == LIMIT_RULE_SELECTORS)
		return point_at(parser, word,
				error_create(ERR_USAGE, "a rule is past the limit of %d selectors",
					     LIMIT_RULE_SELECTORS));
	if (!(text.passing = take_comparison(parser, &text.is_exact)))
		return expected(parser, column_is_text(column) ? "==, = or !=" : "a comparison");
	text.in_ns = str_ends(word, "_ns");
	text.value = take_value(parser);

	struct selector *selector = &ARRAY_AT(rule->selectors, rule->selectors.count);
	struct error *err = selector_init(selector, column, text);

	for (const struct selector *other = rule->selectors.items; !err && other <= selector;
	     other++)
		if (selectors_contradict(other, selector))
			err = error_remedy(
				error_create(ERR_USAGE, "the selectors on %s can never match",
					     column->name),
				"A row must pass every selector. For a choice, write %s=A|B.",
				column->name);
	return err ? point_at(parser, text.value, err) : NULL;
}

static bool is_quantity(const struct column *column)
{
	return column->type != COL_ID && column->type != COL_TIME && column->type != COL_BOOL;
}

static bool eat_sum(struct parser *parser)
{
	struct parser ahead = *parser;

	if (!str_is_any_case(take_word(&ahead), "sum") || !eat(&ahead, "("))
		return false;
	*parser = ahead;
	return true;
}

static struct error *check_column(const struct parser *parser, struct str word, bool sums)
{
	const struct rule *rule = parser->rule;
	const char *name = rule->column->name;

	if (column_is_text(rule->column))
		return point_at(
			parser, word,
			error_remedy(
				error_create(ERR_USAGE, "%s is text, and cannot be compared", name),
				"Select by it: %s[%s=PATTERN]." RULE_ROW_COUNT " > 0",
				rule->table->name, name));
	if (sums && !is_quantity(rule->column))
		return point_at(parser, word, error_create(ERR_USAGE, "%s does not add up", name));
	return NULL;
}

// The sum may also stand around the column alone.
static struct error *parse_quantity(struct parser *parser, const struct table_spec *const *tables,
				    struct str *word)
{
	struct rule *rule = parser->rule;
	bool sums = eat_sum(parser);

	TRY(parse_table(parser, tables));
	if (eat(parser, "[")) {
		do
			TRY(parse_selector(parser));
		while (eat(parser, ","));
		if (!eat(parser, "]"))
			return expected(parser, "a closing ]");
	}
	if (!eat(parser, "."))
		return expected(parser, "a dot and a column");
	sums = sums || eat_sum(parser);
	rule->column = &row_count_column;
	TRY(parse_column(parser, word, &rule->column));
	TRY(check_column(parser, *word, sums));
	rule->form = rule->column == &row_count_column ? RULE_COUNT
		     : sums                            ? RULE_SUM
						       : RULE_EACH_ROW;
	return !sums || eat(parser, ")") ? NULL : expected(parser, "a closing )");
}

static struct error *parse_limit(struct parser *parser, bool in_ns, bool has_base)
{
	struct rule *rule = parser->rule;
	struct str text = parser->rest = str_trim(parser->rest);
	bool falls = is_quantity(rule->column) && (str_eat(&text, "-") || str_eat(&text, "−"));

	if (falls || (is_quantity(rule->column) && str_eat(&text, "+")))
		rule->limit_form = amount_parse_percent(text, &rule->limit) ? LIMIT_IS_SHARE_OF_BASE
									    : LIMIT_ADDS_TO_BASE;
	if (rule->limit_form != LIMIT_IS_SHARE_OF_BASE) {
		const char *wanted =
			amount_parse(str_trim(text), rule->column, in_ns, &rule->limit);

		if (wanted && has_base && str_ends(text, "%"))
			wanted = "a sign, as in +10%,";
		if (wanted)
			return expected(parser, wanted);
	}
	rule->limit = falls ? -rule->limit : rule->limit;
	if (rule->limit_form == LIMIT_IS_ABSOLUTE || has_base)
		return NULL;
	return point_at(
		parser, parser->rest,
		error_remedy(error_create(ERR_USAGE, "a limit with a sign needs a base run"),
			     "Give one to `check` with --base TRACE, or leave out the sign."));
}

struct error *rule_create(struct str text, const struct table_spec *const *tables, bool has_base,
			  struct rule **out)
{
	if (text.length > LIMIT_RULE_BYTES)
		return error_create(ERR_USAGE, "a rule is longer than the limit of %d bytes",
				    LIMIT_RULE_BYTES);
	// What follows a NUL would be ignored, such as the end of a limit.
	if (text.length && memchr(text.data, '\0', text.length))
		return error_create(ERR_USAGE, "a rule holds a NUL byte, so this is no text");

	SCOPED(rule) struct rule *rule = NEW(struct rule);

	rule->text = str_dup(str_trim(text));

	struct parser parser = {
		.text = str_from(rule->text), .rest = str_from(rule->text), .rule = rule};
	struct str column = {0};

	TRY(parse_quantity(&parser, tables, &column));
	if (!(rule->passing = take_comparison(&parser, NULL)))
		return expected(&parser, "one of < <= == != >= >");
	TRY(parse_limit(&parser, str_ends(column, "_ns"), has_base));
	*out = TAKE(rule);
	return NULL;
}

void rule_destroy(struct rule *rule)
{
	if (!rule)
		return;
	ARRAY_EACH(selector, rule->selectors)
		selector_deinit(selector);
	free(rule->selectors.items);
	free(rule->text);
	free(rule);
}

bool rule_is_likely(const char *word)
{
	return strpbrk(word, "<>") || strstr(word, "==") || strstr(word, "!=");
}
