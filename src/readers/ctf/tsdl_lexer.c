#include "readers/ctf/tsdl_lexer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { SHOWN_BYTES = 40 };

static const char *source_end(const struct tsdl_lexer *lex)
{
	return lex->source.data + lex->source.length;
}

void tsdl_fail(struct tsdl_lexer *lex, const char *format, ...)
{
	char cause[300];
	uint64_t line = 1;
	va_list args;

	if (lex->failure)
		return;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	for (const char *at = lex->source.data; at < lex->start; at++)
		line += *at == '\n';
	lex->failure = error_at_line(line, "%s", cause);
	lex->failed_at_end = lex->next == source_end(lex);
	lex->token = TOKEN_END;
	lex->text = STR("");
}

void tsdl_fail_expecting(struct tsdl_lexer *lex, const char *what)
{
	struct str found = {lex->start, (size_t)(lex->next - lex->start)};

	if (lex->token == TOKEN_END)
		tsdl_fail(lex, "expected %s, but the text ends", what);
	else
		tsdl_fail(lex, "expected %s, and found '%.*s'", what,
			  STR_ARGS(str_head(found, SHOWN_BYTES)));
}

static const char *skip_blanks(const char *at, const char *end)
{
	for (;;) {
		while (is_space(*at) || (!*at && at < end))
			at++;
		if (at[0] != '/' || (at[1] != '*' && at[1] != '/'))
			return at;

		const char *close = at[1] == '*' ? "*/" : "\n";
		const char *found = memmem(at + 2, (size_t)(end - at - 2), close, strlen(close));

		at = found ? found + strlen(close) : end;
	}
}

static void read_number(struct tsdl_lexer *lex)
{
	const char *at = lex->start;
	unsigned base = *at == '0' ? 8 : 10;
	bool overflowed = false;

	if (at[0] == '0' && (at[1] | 0x20) == 'x') {
		base = 16;
		at += 2;
	}
	lex->number = 0;
	for (; (unsigned)hex_digit(*at) < base; at++) {
		overflowed |= __builtin_mul_overflow(lex->number, base, &lex->number);
		overflowed |= __builtin_add_overflow(lex->number, hex_digit(*at), &lex->number);
	}
	while ((*at | 0x20) == 'u' || (*at | 0x20) == 'l')
		at++;
	lex->token = TOKEN_NUMBER;
	lex->next = at;
	if (overflowed)
		tsdl_fail(lex, "a number does not fit in 64 bits");
}

// Takes what follows a backslash off `*rest`, which is not empty.
static char read_escape(struct str *rest)
{
	static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
	char first = rest->data[0];
	unsigned base = str_eat(rest, "x") ? 16 : 8, value = 0;
	size_t digits = 0;

	while (digits < MIN(rest->length, base == 8 ? 3U : 2U) &&
	       (unsigned)hex_digit(rest->data[digits]) < base)
		value = value * base + (unsigned)hex_digit(rest->data[digits++]);
	*rest = str_skip(*rest, digits || base == 16 ? digits : 1);
	if (digits)
		return (char)value;

	const char *letter = strchr(letters, first);

	return *(letter ? &meanings[letter - letters] : &first);
}

static struct str unescape(struct arena *arena, struct str rest)
{
	char *plain = arena_alloc(arena, rest.length + 1);
	size_t length = 0;

	while (rest.length) {
		char c = rest.data[0];

		rest = str_skip(rest, 1);
		if (c == '\\' && rest.length)
			c = read_escape(&rest);
		plain[length++] = c;
	}
	return (struct str){plain, length};
}

static void read_string(struct tsdl_lexer *lex)
{
	const char *at = lex->start + 1, *end = source_end(lex);
	bool has_escapes = false;

	for (; at < end && *at != *lex->start; at++) {
		if (*at == '\\' && at + 1 < end) {
			has_escapes = true;
			at++;
		}
	}
	lex->token = TOKEN_STRING;
	lex->next = MIN(at + 1, end);
	lex->text = (struct str){lex->start + 1, (size_t)(at - lex->start - 1)};
	if (at == end)
		tsdl_fail(lex, "a string has no closing quote");
	else if (has_escapes)
		lex->text = unescape(lex->arena, lex->text);
}

void tsdl_advance(struct tsdl_lexer *lex)
{
	if (lex->failure)
		return;

	const char *at = lex->start = skip_blanks(lex->next, source_end(lex));

	lex->text = STR("");
	if (is_digit(*at)) {
		read_number(lex);
	} else if (is_word(*at)) {
		while (is_word(*at))
			at++;
		lex->token = TOKEN_WORD;
		lex->text = (struct str){lex->start, (size_t)(at - lex->start)};
		lex->next = at;
	} else if (*at == '"' || *at == '\'') {
		read_string(lex);
	} else if (at[0] == ':' && at[1] == '=') {
		lex->token = TOKEN_DEFINE;
		lex->next = at + 2;
	} else if (at[0] == '.' && at[1] == '.' && at[2] == '.') {
		lex->token = TOKEN_ELLIPSIS;
		lex->next = at + 3;
	} else {
		lex->token = *at ? (unsigned char)*at : TOKEN_END;
		lex->next = at + (*at != 0);
	}
}

void tsdl_lexer_start(struct tsdl_lexer *lex, struct str source, struct arena *arena)
{
	*lex = (struct tsdl_lexer){.source = source, .next = source.data, .arena = arena};
	tsdl_advance(lex);
}

void tsdl_expect(struct tsdl_lexer *lex, char punctuation)
{
	if (!tsdl_accept(lex, punctuation))
		tsdl_fail_expecting(lex, (char[]){'\'', punctuation, '\'', '\0'});
}

struct str tsdl_expect_word(struct tsdl_lexer *lex)
{
	struct str word = lex->text;

	if (!tsdl_accept(lex, TOKEN_WORD))
		tsdl_fail_expecting(lex, "a name");
	return word;
}

bool tsdl_block_continues(struct tsdl_lexer *lex)
{
	while (lex->token == ';')
		tsdl_advance(lex);
	if (lex->token != '}' && lex->token != TOKEN_END)
		return true;
	tsdl_expect(lex, '}');
	return false;
}

struct str tsdl_dotted_name(struct tsdl_lexer *lex)
{
	struct str name = tsdl_expect_word(lex);

	while (tsdl_accept(lex, '.')) {
		if (lex->token == TOKEN_WORD)
			name.length = (size_t)(lex->next - name.data);
		tsdl_expect_word(lex);
	}
	return name;
}

struct tsdl_value tsdl_value(struct tsdl_lexer *lex)
{
	struct tsdl_value value = {.text = lex->text};

	if (lex->token == TOKEN_WORD)
		return (struct tsdl_value){.text = tsdl_dotted_name(lex)};
	if (tsdl_accept(lex, TOKEN_STRING))
		return value;

	bool is_negative = tsdl_accept(lex, '-');

	if (!is_negative)
		tsdl_accept(lex, '+');
	value.is_number = true;
	value.number = is_negative ? -(__int128)lex->number : (__int128)lex->number;
	if (!tsdl_accept(lex, TOKEN_NUMBER))
		tsdl_fail_expecting(lex, "a value");
	return value;
}

uint64_t tsdl_unsigned(struct tsdl_lexer *lex, struct tsdl_value value, struct str key,
		       uint64_t most)
{
	if (value.is_number && value.number >= 0 && value.number <= most)
		return (uint64_t)value.number;
	tsdl_fail(lex, "'%.*s' must be a number from 0 to %" PRIu64, STR_ARGS(key), most);
	return 0;
}
