#include "compare/selector.h"

#include "base/suggest.h"

static bool is_order(unsigned passing)
{
	return passing != EQUAL && passing != (LESS | GREATER);
}

static bool matches(const struct selector *selector, struct str text)
{
	if (!text.data)
		return false;
	return selector->exact ? str_is(text, selector->exact)
			       : pattern_matches(selector->pattern, text);
}

bool selector_accepts(const struct selector *selector, struct str text)
{
	return selector->passing & (matches(selector, text) ? EQUAL : LESS);
}

static struct error *unknown_word(const struct column *column, struct str typed)
{
	SCOPED_FREE char *word = str_dup(typed);
	struct suggestion guess = {.typed = typed};

	for (size_t i = 0; column->words(i).text; i++) {
		if (str_is_any_case(typed, column->words(i).text) &&
		    !str_is(typed, column->words(i).text))
			return error_remedy(error_create(ERR_USAGE, "%s '%s' can never match",
							 column->name, word),
					    "Did you mean '%s'?", column->words(i).text);
		suggestion_offer(&guess, column->words(i).text);
	}

	struct error *err = suggestion_error(&guess, column->name);

	free(err->cause);
	err->cause = xformat("%s '%s' can never match", column->name, word);
	return err;
}

// In "^(starved|long_wiat)$" the first choice would hide the typo in the second.
static struct error *check_choices(const struct column *column, struct str pattern)
{
	for (size_t at = 0; at < pattern.length; at++)
		if (!is_word(pattern.data[at]) && !strchr("^$()| ", pattern.data[at]))
			return NULL;
	while (pattern.length) {
		size_t length = 0;
		bool found = false;

		while (length < pattern.length && !strchr("^$()|", pattern.data[length]))
			length++;

		SCOPED_FREE char *choice = str_dup(str_head(pattern, length));

		for (size_t i = 0; column->words(i).text; i++)
			found |= strstr(column->words(i).text, choice) != NULL;
		if (!found)
			return unknown_word(column, str_head(pattern, length));
		pattern = str_skip(pattern, length + 1);
	}
	return NULL;
}

static struct error *check_words(const struct selector *selector, struct str value)
{
	const struct column *column = selector->column;

	for (size_t i = 0; column->words(i).text; i++)
		if (matches(selector, str_from(column->words(i).text)))
			return check_choices(column, value);
	TRY(check_choices(column, value));
	return unknown_word(column, value);
}

// Stored rules have patterns after "==" too, and those must not turn into names that match nothing.
static bool is_surely_a_pattern(struct str value)
{
	return str_starts(value, "^") || str_ends(value, "$") || str_contains(value, ".*") ||
	       str_contains(value, "|");
}

static struct error *init_for_text(struct selector *selector, struct selector_text text)
{
	const struct column *column = selector->column;

	if (is_order(text.passing))
		return error_remedy(
			error_create(ERR_USAGE, "%s is text, and has no order", column->name),
			"Use = for a pattern, or == for the whole text.");
	if (text.is_exact && !is_surely_a_pattern(text.value))
		selector->exact = str_dup(text.value);
	else
		TRY(pattern_create(text.value, column->name, &selector->pattern));
	return column->words ? check_words(selector, text.value) : NULL;
}

// "1|2", "[0-3]" and "\d+" can match a number. "abc", "0-3", "1,2" and "1.5" cannot be meant to.
static bool is_pattern_of_numbers(struct str value)
{
	int depth = 0;

	for (size_t at = 0; at < value.length; at++) {
		char letter = value.data[at], before = at ? value.data[at - 1] : '|';

		depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
		if (before == '\\' || depth || is_digit(letter) || strchr("\\]}()|^$*+?:", letter))
			continue;
		if (letter == '-' && strchr("|(^", before))
			continue;
		if (letter != '.' || (at + 1 < value.length && is_digit(value.data[at + 1])))
			return false;
	}
	return value.length > 0;
}

static struct error *init_for_number(struct selector *selector, struct selector_text text)
{
	const struct column *column = selector->column;
	const char *wanted = amount_parse(text.value, column, text.in_ns, &selector->limit);

	if (!wanted)
		return NULL;
	if (is_order(text.passing))
		return error_create(ERR_USAGE, "the rule needs %s here", wanted);
	if (column->type == COL_BOOL || !is_pattern_of_numbers(text.value))
		return error_remedy(error_create(ERR_USAGE, "%s '%.*s' can never match",
						 column->name, STR_ARGS(text.value)),
				    "Write %s%s", wanted,
				    column->type == COL_BOOL ? "." : " or a pattern such as 1|2.");

	// A number must match whole, or cpu=1|2 would choose CPU 10 too.
	SCOPED_FREE char *whole = xformat("^(?:%.*s)$", STR_ARGS(text.value));

	return pattern_create(str_from(whole), column->name, &selector->pattern);
}

struct error *selector_init(struct selector *selector, const struct column *column,
			    struct selector_text text)
{
	*selector = (struct selector){.column = column, .passing = text.passing};
	return column_is_text(column) ? init_for_text(selector, text)
				      : init_for_number(selector, text);
}

void selector_deinit(struct selector *selector)
{
	pattern_destroy(selector->pattern);
	free(selector->exact);
}

static bool both_accept(const struct selector *a, const struct selector *b, const char *text)
{
	return selector_accepts(a, str_from(text)) && selector_accepts(b, str_from(text));
}

bool selectors_contradict(const struct selector *a, const struct selector *b)
{
	const struct column *column = a->column;

	// A null passes any two that exclude something.
	if (column != b->column || (a->passing == (LESS | GREATER) && b->passing == a->passing))
		return false;
	if (column->words) {
		for (size_t i = 0; column->words(i).text; i++)
			if (both_accept(a, b, column->words(i).text))
				return false;
		return true;
	}
	if (column_is_text(column)) {
		const struct selector *exact = a->exact && a->passing == EQUAL ? a : b;

		return exact->exact && exact->passing == EQUAL && !both_accept(a, b, exact->exact);
	}
	if (a->pattern || b->pattern)
		return false;

	// The two limits cut the line into five parts, and one value stands for each.
	const amount tries[] = {-INFINITY, a->limit, (a->limit + b->limit) / 2, b->limit, INFINITY};

	for (size_t i = 0; i < COUNT_OF(tries); i++)
		if (bounds_compare(bounds_exact(tries[i]), a->passing, a->limit) == YES &&
		    bounds_compare(bounds_exact(tries[i]), b->passing, b->limit) == YES)
			return false;
	return true;
}

static bool accepts_digits(const struct selector *selector, union cell cell)
{
	SCOPED_BUFFER struct buffer digits = {0};

	if (column_is_real(selector->column))
		buffer_real(&digits, cell.real);
	else
		buffer_int(&digits, cell.number);
	return selector_accepts(selector, buffer_view(&digits));
}

enum answer selector_chooses(const struct selector *selector, const struct result *result,
			     const struct table *table, size_t row, size_t column,
			     struct doubt *doubt)
{
	union cell cell = table_row(table, row)[column];

	if (column_is_text(selector->column))
		return selector_accepts(selector, cell.text) ? YES : NO;
	if (cell_is_null(selector->column, cell))
		return selector->passing == (LESS | GREATER) ? YES : NO;
	if (selector->pattern)
		return accepts_digits(selector, cell) ? YES : NO;

	struct bounds bounds = bounds_of_cell(result, table, row, column);
	enum answer answer = bounds_compare(bounds, selector->passing, selector->limit);

	if (answer == MAYBE)
		*doubt = bounds.doubt;
	return answer;
}
