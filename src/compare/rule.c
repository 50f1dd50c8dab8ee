#include "compare/rule.h"

#include "base/escape.h"
#include "base/suggest.h"
#include "base/units.h"
#include "base/utf8.h"

struct parser {
	struct str text, rest;
	struct rule *rule;
};

static const struct column row_count_column = {RULE_ROW_COUNT, COL_COUNT};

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

static bool starts_selector(struct str text)
{
	struct parser ahead = {.rest = text};

	return take_word(&ahead).length && (eat(&ahead, "=") || eat(&ahead, "!="));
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

static struct error *parse_selector(struct parser *parser)
{
	const struct column *column = &row_count_column;
	struct selector selector = {0};
	struct str word;

	TRY(parse_column(parser, &word, &column));
	selector.column = column->name;
	selector.negated = eat(parser, "!=");
	if (!selector.negated && !eat(parser, "==") && !eat(parser, "="))
		return expected(parser, "= or !=");

	size_t length = pattern_length(parser->rest);
	struct str expression = str_trim(str_head(parser->rest, length));

	if (expression.length >= 2 && strchr("'\"", expression.data[0]) &&
	    expression.data[expression.length - 1] == expression.data[0])
		expression = str_skip(str_head(expression, expression.length - 1), 1);

	// A number must match whole, or cpu=1 would choose CPU 10 too.
	SCOPED_FREE char *whole = xformat("^(?:%.*s)$", STR_ARGS(expression));
	struct error *err = pattern_create(column_is_text(column) ? expression : str_from(whole),
					   column->name, &selector.pattern);

	if (err)
		return point_at(parser, expression, err);
	ARRAY_PUSH(parser->rule->selectors, selector);
	parser->rest = str_skip(parser->rest, length);
	return NULL;
}

static struct error *parse_comparison(struct parser *parser)
{
	static const struct {
		const char *token;
		unsigned passing;
	} comparisons[] = {
		{"<=", LESS | EQUAL},  {">=", GREATER | EQUAL},
		{"==", EQUAL},         {"!=", LESS | GREATER},
		{"≤", LESS | EQUAL},   {"≥", GREATER | EQUAL},
		{"≠", LESS | GREATER}, {"<", LESS},
		{">", GREATER},        {"=", EQUAL},
	};

	for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
		parser->rule->passing = comparisons[i].passing;
		if (eat(parser, comparisons[i].token))
			return NULL;
	}
	return expected(parser, "one of < <= == != >= >");
}

static bool parse_whole(struct str text, int64_t *out)
{
	unsigned digits = str_ends(text, "k") ? 3 : str_ends(text, "M") ? 6 : 0;

	return digits ? decimal_parse(str_trim(str_head(text, text.length - 1)), digits, out)
		      : str_to_int(text, out);
}

static bool parse_real(struct str text, bool is_share, double *out)
{
	bool percent = is_share && str_ends(text, "%");
	int64_t billionths;

	if (!decimal_parse(str_trim(str_head(text, text.length - percent)), 9, &billionths))
		return false;
	*out = (double)billionths / (percent ? 1e11 : 1e9);
	// "share < 50" is surely a percentage without its sign, and would always pass.
	return !is_share || percent || *out <= 1;
}

// Returns what the value should have been, or NULL if it is that.
static const char *parse_limit(struct str text, const struct column *column, bool in_ns,
			       union cell *out)
{
	switch (column->type) {
	case COL_TIME:
	case COL_DURATION:
		if (column->type == COL_TIME && str_eat(&text, "@") &&
		    decimal_parse(text, 9, &out->number))
			return NULL;
		return duration_parse(text, &out->number) ||
				       (in_ns && str_to_int(text, &out->number))
			       ? NULL
			       : "a number with a unit, such as 5ms, 1.5s or 200us,";
	case COL_BOOL:
		out->number = str_is_any_case(text, "true");
		return out->number || str_is_any_case(text, "false") ? NULL : "true or false";
	case COL_SHARE:
		return parse_real(text, true, &out->real) ? NULL : "a share, such as 0.25 or 25%,";
	case COL_REAL:
		return parse_real(text, false, &out->real) ? NULL : "a number";
	default:
		return parse_whole(text, &out->number) ? NULL
						       : "a whole number, such as 0, 250 or 10k,";
	}
}

static struct error *parse_rule(struct parser *parser, const struct table_spec *const *tables)
{
	struct rule *rule = parser->rule;
	struct str word;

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
	rule->column = &row_count_column;
	TRY(parse_column(parser, &word, &rule->column));
	if (column_is_text(rule->column))
		return point_at(
			parser, word,
			error_remedy(error_create(ERR_USAGE, "%s is text, and cannot be compared",
						  rule->column->name),
				     "Select by it: %s[%s=PATTERN]." RULE_ROW_COUNT " > 0",
				     rule->table->name, rule->column->name));
	TRY(parse_comparison(parser));
	parser->rest = str_trim(parser->rest);

	const char *wanted =
		parse_limit(parser->rest, rule->column, str_ends(word, "_ns"), &rule->limit);

	return wanted ? expected(parser, wanted) : NULL;
}

struct error *rule_create(struct str text, const struct table_spec *const *tables,
			  struct rule **out)
{
	SCOPED(rule) struct rule *rule = NEW(struct rule);

	rule->text = str_dup(str_trim(text));
	text = str_from(rule->text);
	TRY(parse_rule(&(struct parser){text, text, rule}, tables));
	*out = TAKE(rule);
	return NULL;
}

void rule_destroy(struct rule *rule)
{
	if (!rule)
		return;
	ARRAY_EACH(selector, rule->selectors)
		pattern_destroy(selector->pattern);
	free(rule->selectors.items);
	free(rule->text);
	free(rule);
}

bool rule_is_likely(const char *word)
{
	return strpbrk(word, "<>") || strstr(word, "==") || strstr(word, "!=");
}
