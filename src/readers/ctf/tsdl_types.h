// TSDL's types, and the names that declarations give them.
#pragma once

#include "base/buffer.h"
#include "readers/ctf/schema.h"
#include "readers/ctf/tsdl_lexer.h"

struct tsdl_binding {
	uint32_t name;
	const struct ctf_type *type;
};

// Starts zeroed, but for the lexer and the schema.
struct tsdl_parser {
	struct tsdl_lexer lex;
	struct ctf_schema *schema;
	unsigned depth;

	struct intern names; // "uint8_t", "unsigned long", "struct packet_context"
	ARRAY(const struct ctf_type *) types; // by name
	ARRAY(struct tsdl_binding) hidden; // what the open blocks' own names meant before
	struct buffer name; // the one being put together

	// Those of every open block, innermost last.
	ARRAY(struct ctf_member) members;
	ARRAY(struct ctf_range) labels;
};

void tsdl_parser_deinit(struct tsdl_parser *parser);

// Names that are declared after `tsdl_enter` are forgotten by `tsdl_leave`, which takes its result.
size_t tsdl_enter(struct tsdl_parser *parser);
void tsdl_leave(struct tsdl_parser *parser, size_t mark);

// Never NULL: after a failure it is some harmless type.
const struct ctf_type *tsdl_type(struct tsdl_parser *parser);

// Reads a `typedef` or a `typealias` up to its semicolon, if one comes next.
bool tsdl_accept_alias(struct tsdl_parser *parser);

bool tsdl_at_compound_type(const struct tsdl_parser *parser);
enum ctf_order tsdl_byte_order(struct tsdl_lexer *lex, struct tsdl_value value);
