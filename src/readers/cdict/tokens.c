#include "readers/cdict/tokens.h"

#include <math.h>
#include <mpack.h>

#include "base/cursor.h"
#include "base/limits.h"
#include "base/number.h"

enum { PACKED_BYTES = 64 << 10, PLAIN_BYTES = 128 << 10, LONGEST_HEADER = 16 };

void tokens_init(struct tokens *tokens, struct input *input, struct intern *texts)
{
	*tokens = (struct tokens){
		.input = input, .texts = texts, .inflater = inflater_create(COMPRESSION_ZLIB)};
}

void tokens_deinit(struct tokens *tokens)
{
	inflater_destroy(tokens->inflater);
	buffer_deinit(&tokens->packed);
	buffer_deinit(&tokens->plain);
	free(tokens->references.items);
}

static struct error *inflate_more(struct tokens *tokens)
{
	struct buffer *plain = &tokens->plain;
	size_t wrote;

	if (!tokens->packed_left.length) {
		char *room = buffer_reserve(&tokens->packed, PACKED_BYTES);

		tokens->packed_left.data = room;
		TRY(input_read(tokens->input, room, PACKED_BYTES, &tokens->packed_left.length));
	}

	bool has_input = tokens->packed_left.length > 0;

	TRY(inflater_run(tokens->inflater, &tokens->packed_left, buffer_reserve(plain, PLAIN_BYTES),
			 PLAIN_BYTES, &wrote));
	plain->length += wrote;
	tokens->at_end = inflater_is_complete(tokens->inflater) || (!has_input && !wrote);
	return NULL;
}

// Makes `left` hold `count` bytes, unless the stream ends first.
static struct error *refill(struct tokens *tokens, size_t count)
{
	struct buffer *plain = &tokens->plain;

	if (tokens->left.length)
		memmove(plain->data, tokens->left.data, tokens->left.length);
	plain->length = tokens->left.length;
	while (plain->length < count && !tokens->at_end)
		TRY(inflate_more(tokens));
	tokens->left = buffer_view(plain);
	return NULL;
}

static inline struct error *need(struct tokens *tokens, size_t count)
{
	return LIKELY(tokens->left.length >= count) ? NULL : refill(tokens, count);
}

static struct error *too_much_text(void)
{
	return error_create(ERR_BAD_DATA, "its names are longer than any real trace's");
}

static struct error *take_text(struct tokens *tokens, size_t length, struct token *out)
{
	enum { COST_OF_AN_ENTRY = 48 };

	if (length > LIMIT_LINE_BYTES)
		return too_much_text();
	TRY(need(tokens, length));
	if (!tokens->left.data || tokens->left.length < length) {
		out->type = TOKEN_CUT;
		return NULL;
	}

	struct str text = str_head(tokens->left, length);

	if (!tokens->last_text.data || !str_equal(text, tokens->last_text)) {
		size_t known = tokens->texts->texts.count;

		tokens->last_text_id = intern_id(tokens->texts, text);
		tokens->last_text = intern_text(tokens->texts, tokens->last_text_id);
		if (tokens->last_text_id >= known &&
		    (tokens->text_bytes += length + COST_OF_AN_ENTRY) > LIMIT_METADATA_BYTES)
			return too_much_text();
	}
	tokens->left = str_skip(tokens->left, length);
	*out = (struct token){TOKEN_TEXT, tokens->last_text_id};
	return NULL;
}

static struct error *foreign_value(void)
{
	return error_create(ERR_BAD_DATA, "a value is neither text, nor an integer, nor nil");
}

static struct error *take_number(mpack_token_t token, struct token *out)
{
	uint64_t bits = (uint64_t)token.data.value.hi << 32 | token.data.value.lo;

	out->type = TOKEN_INT;
	if (token.type == MPACK_TOKEN_FLOAT) {
		// Run under Python 3, perfwhiz's divisions leave fractions.
		double real = mpack_unpack_float(token);

		if (!(fabs(real) < 0x1p63))
			return foreign_value();
		out->value = (int64_t)real;
	} else if (token.type == MPACK_TOKEN_SINT) {
		out->value = sign_extend(bits, 8 * token.length);
	} else {
		out->value = (int64_t)MIN(bits, INT64_MAX);
	}
	out->value = MAX(out->value, -INT64_MAX); // not UNKNOWN
	return NULL;
}

static struct error *next_msgpack(struct tokens *tokens, struct token *out)
{
	mpack_tokbuf_t state = MPACK_TOKBUF_INITIAL_VALUE;
	mpack_token_t token;
	int result = mpack_read(&state, &tokens->left.data, &tokens->left.length, &token);

	if (result == MPACK_EOF) {
		out->type = TOKEN_CUT;
		return NULL;
	}
	switch (result == MPACK_OK ? token.type : MPACK_TOKEN_EXT) {
	case MPACK_TOKEN_NIL:
		*out = (struct token){TOKEN_NIL};
		return NULL;
	case MPACK_TOKEN_UINT:
	case MPACK_TOKEN_SINT:
	case MPACK_TOKEN_FLOAT:
		return take_number(token, out);
	case MPACK_TOKEN_STR:
	case MPACK_TOKEN_BIN:
		return take_text(tokens, token.length, out);
	case MPACK_TOKEN_ARRAY:
	case MPACK_TOKEN_MAP:
		*out = (struct token){token.type == MPACK_TOKEN_MAP ? TOKEN_MAP : TOKEN_LIST,
				      token.length};
		return NULL;
	default:
		return foreign_value();
	}
}

// A signed count of 15-bit digits, and the digits from the lowest up.
static struct error *read_marshal_long(struct cursor *cur, struct token *out)
{
	int64_t count = (int32_t)cursor_u32(cur);

	if (llabs(count) > 5)
		return foreign_value();
	for (int64_t i = 0; i < llabs(count); i++) {
		int64_t digit = cursor_u16(cur) & 0x7fff;

		if (i == 4 && digit > 7)
			return foreign_value();
		out->value |= digit << (15 * i);
	}
	out->value = count < 0 ? -out->value : out->value;
	return NULL;
}

// Reads all of a value but the bytes of a string, whose length becomes the value.
static struct error *read_marshal_header(const struct tokens *tokens, struct cursor *cur,
					 uint8_t tag, struct token *out)
{
	*out = (struct token){TOKEN_INT};
	switch (tag) {
	case '{':
		*out = (struct token){TOKEN_MAP, -1};
		return NULL;
	case '0':
	case 'N':
		out->type = tag == 'N' ? TOKEN_NIL : TOKEN_MAP_END;
		return NULL;
	case 'i':
		out->value = (int32_t)cursor_u32(cur);
		return NULL;
	case 'I':
		out->value = (int64_t)cursor_u64(cur);
		out->value = MAX(out->value, -INT64_MAX);
		return NULL;
	case 'l':
		return read_marshal_long(cur, out);
	case '[':
	case 's':
	case 't':
	case 'u':
		*out = (struct token){tag == '[' ? TOKEN_LIST : TOKEN_TEXT, cursor_u32(cur)};
		return NULL;
	case 'R':
		*out = (struct token){TOKEN_TEXT, cursor_u32(cur)};
		if ((uint64_t)out->value < tokens->references.count)
			out->value = tokens->references.items[out->value];
		else if (!cursor_overran(cur))
			return error_create(ERR_BAD_DATA, "a name refers to one that never came");
		return NULL;
	default:
		return foreign_value();
	}
}

static struct error *next_marshal(struct tokens *tokens, struct token *out)
{
	struct cursor cur = cursor_over(tokens->left.data, tokens->left.length, HOST_IS_BIG_ENDIAN);
	uint8_t tag = cursor_u8(&cur);

	TRY(read_marshal_header(tokens, &cur, tag, out));
	tokens->left = str_skip(tokens->left, cur.at);
	if (cursor_overran(&cur))
		out->type = TOKEN_CUT;
	if (out->type != TOKEN_TEXT || tag == 'R')
		return NULL;
	TRY(take_text(tokens, (size_t)out->value, out));
	if (tag != 't')
		return NULL;
	ARRAY_PUSH(tokens->references, (uint32_t)out->value);
	return (tokens->text_bytes += sizeof(uint32_t)) > LIMIT_METADATA_BYTES ? too_much_text()
									       : NULL;
}

struct error *tokens_next(struct tokens *tokens, struct token *out)
{
	TRY(need(tokens, LONGEST_HEADER));
	if (UNLIKELY(!tokens->left.length)) {
		*out = (struct token){TOKEN_CUT};
		return NULL;
	}
	if (UNLIKELY(!tokens->has_begun))
		tokens->is_marshal = tokens->left.data[0] == '{';
	tokens->has_begun = true;
	return tokens->is_marshal ? next_marshal(tokens, out) : next_msgpack(tokens, out);
}

struct error *tokens_finish(struct tokens *tokens, bool *is_whole)
{
	TRY(need(tokens, 1));
	if (tokens->left.length)
		return error_create(ERR_BAD_DATA, "something follows its columns");
	*is_whole = inflater_is_complete(tokens->inflater);
	return NULL;
}
