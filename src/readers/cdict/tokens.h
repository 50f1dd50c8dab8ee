// The values in a cdict's zlib stream, which is msgpack or Python 2's marshal.
#pragma once

#include <stdbool.h>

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

// Reads on to the stream's checksum. `*is_whole` is false if the file ends before it.
struct error *tokens_finish(struct tokens *tokens, bool *is_whole) MUST_USE;
