// The values in a cdict's zlib stream, which is msgpack or Python 2's marshal.
#pragma once

#include "base/cursor.h"
#include "base/inflate.h"
#include "base/input.h"
#include "base/intern.h"

enum token_type {
	TOKEN_NIL,
	TOKEN_INT,
	TOKEN_TEXT, // the value is its id in `texts`
	TOKEN_LIST, // the value counts its items
	TOKEN_MAP, // the value counts its pairs, or is -1 if TOKEN_MAP_END ends them
	TOKEN_MAP_END,
	TOKEN_CUT, // the stream ends here
};

struct token {
	enum token_type type;
	int64_t value;
};

struct tokens {
	bool is_marshal; // known after the first token

	struct input *input; // borrowed
	struct intern *texts; // borrowed
	size_t text_bytes;
	struct str last_text; // columns repeat themselves, and comparing is quicker than hashing
	uint32_t last_text_id;
	ARRAY(uint32_t) references; // marshal's interned strings

	struct inflater *inflater;
	struct buffer packed, plain;
	struct str packed_left, left;
	bool has_begun, at_end;
};

void tokens_init(struct tokens *tokens, struct input *input, struct intern *texts);
void tokens_deinit(struct tokens *tokens);

struct error *tokens_next(struct tokens *tokens, struct token *out) MUST_USE;

// Takes the next token if it is one of the few kinds that fill a msgpack column: nil, a natural
// number of up to 32 bits, or the text before it again. This spares a call into the library for
// each.
static inline bool tokens_next_common(struct tokens *tokens, struct token *out)
{
	enum { FIXSTR = 0xa0, NIL = 0xc0, UINT8 = 0xcc, UINT32 = 0xce, LONGEST = 32 };
	const uint8_t *at = (const uint8_t *)tokens->left.data;
	size_t size = 0;

	if (tokens->left.length < LONGEST || tokens->is_marshal)
		return false;
	if (*at < 0x80 || *at == NIL) {
		*out = *at == NIL ? (struct token){TOKEN_NIL} : (struct token){TOKEN_INT, *at};
	} else if (*at >= UINT8 && *at <= UINT32) {
		size = (size_t)1 << (*at - UINT8);
		*out = (struct token){TOKEN_INT,
				      load_u32(at + 1, !HOST_IS_BIG_ENDIAN) >> (32 - 8 * size)};
	} else {
		size = tokens->last_text.length;
		if (*at != FIXSTR + size || size >= LONGEST || !size ||
		    memcmp(at + 1, tokens->last_text.data, size) != 0)
			return false;
		*out = (struct token){TOKEN_TEXT, tokens->last_text_id};
	}
	tokens->left.data += 1 + size;
	tokens->left.length -= 1 + size;
	return true;
}

// Reads on to the stream's checksum. `*is_whole` is false if the file ends before it.
struct error *tokens_finish(struct tokens *tokens, bool *is_whole) MUST_USE;
