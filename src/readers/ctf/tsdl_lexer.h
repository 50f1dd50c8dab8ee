// The tokens of TSDL, the language of CTF 1.8 metadata.
//
// The first failure is kept, and from then on every token is TOKEN_END. So a parser reads on
// without checks, as long as each of its loops stops at the end.
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Punctuation is its own character.
enum { TOKEN_END = 256, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_DEFINE, TOKEN_ELLIPSIS };

struct tsdl_lexer {
	int token;
	struct str text; // of the token; a string's is without quotes and escapes
	uint64_t number;

	struct str source; // followed by a NUL
	const char *start, *next; // of this token, and after it
	struct arena *arena; // for strings with escapes
	struct error *failure; // the owner takes it
	bool failed_at_end;
};

void tsdl_lexer_start(struct tsdl_lexer *lex, struct str source, struct arena *arena);
void tsdl_advance(struct tsdl_lexer *lex);

void tsdl_fail(struct tsdl_lexer *lex, const char *format, ...) PRINTF_LIKE(2, 3);

// Fails with "expected WHAT, and found ...".
void tsdl_fail_expecting(struct tsdl_lexer *lex, const char *what);

static inline bool tsdl_accept(struct tsdl_lexer *lex, int token)
{
	if (lex->token != token)
		return false;
	tsdl_advance(lex);
	return true;
}

static inline bool tsdl_accept_word(struct tsdl_lexer *lex, const char *word)
{
	return str_is(lex->text, word) && tsdl_accept(lex, TOKEN_WORD);
}

void tsdl_expect(struct tsdl_lexer *lex, char punctuation);
struct str tsdl_expect_word(struct tsdl_lexer *lex);

// For a loop over what is between braces: false once the closing one is taken, or missing.
bool tsdl_block_continues(struct tsdl_lexer *lex);

// Words joined by dots, as they are written.
struct str tsdl_dotted_name(struct tsdl_lexer *lex);

// The right side of an attribute.
struct tsdl_value {
	bool is_number;
	__int128 number;
	struct str text; // of a string or a dotted name
};

struct tsdl_value tsdl_value(struct tsdl_lexer *lex);

// Fails unless the value is a number from 0 to `most`.
uint64_t tsdl_unsigned(struct tsdl_lexer *lex, struct tsdl_value value, struct str key,
		       uint64_t most);
