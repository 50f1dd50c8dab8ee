// The top-level blocks of CTF 1.8 metadata: trace, env, clock, stream and event.
#include <inttypes.h>

#include "base/number.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/tsdl_types.h"

// `key = value;` or `key := type;`
struct entry {
	struct str key;
	struct tsdl_value value;
	const struct ctf_type *type;
};

// False at the end of the block. Declarations of types on the way are taken in.
static bool next_entry(struct tsdl_parser *parser, struct entry *entry)
{
	struct tsdl_lexer *lex = &parser->lex;

	while (tsdl_block_continues(lex)) {
		if (tsdl_at_compound_type(parser)) {
			tsdl_type(parser);
		} else if (!tsdl_accept_alias(parser)) {
			*entry = (struct entry){.key = tsdl_dotted_name(lex)};
			if (tsdl_accept(lex, TOKEN_DEFINE)) {
				entry->type = tsdl_type(parser);
			} else {
				tsdl_expect(lex, '=');
				entry->value = tsdl_value(lex);
			}
			if (lex->token != ';')
				tsdl_fail_expecting(lex, "';'");
			return !lex->failure;
		}
	}
	return false;
}

static void take_scope(struct tsdl_parser *parser, const struct entry *entry, const char *key,
		       const struct ctf_type **scope)
{
	if (!str_is(entry->key, key))
		return;
	if (!entry->type || entry->type->form != CTF_STRUCT)
		tsdl_fail(&parser->lex, "'%s' must be a structure", key);
	*scope = entry->type;
}

static bool take_number(struct tsdl_parser *parser, const struct entry *entry, const char *key,
			uint64_t *number)
{
	if (!str_is(entry->key, key))
		return false;
	*number = tsdl_unsigned(&parser->lex, entry->value, entry->key, UINT64_MAX);
	return true;
}

static bool parse_uuid(struct str text, uint8_t *uuid)
{
	for (size_t i = 0; i < CTF_UUID_BYTES; i++, text = str_skip(text, 2)) {
		uint64_t byte;

		str_eat(&text, "-");
		if (!str_to_hex(str_head(text, 2), &byte))
			return false;
		uuid[i] = (uint8_t)byte;
	}
	return true;
}

static void read_trace(struct tsdl_parser *parser)
{
	struct ctf_schema *schema = parser->schema;
	enum ctf_order order = CTF_NATIVE;

	for (struct entry entry; next_entry(parser, &entry);) {
		take_scope(parser, &entry, "packet.header", &schema->packet_header);
		if (str_is(entry.key, "byte_order"))
			order = tsdl_byte_order(&parser->lex, entry.value);
		else if (str_is(entry.key, "uuid"))
			schema->has_uuid = parse_uuid(entry.value.text, schema->uuid);
	}
	if (order == CTF_NATIVE)
		tsdl_fail(&parser->lex, "the trace block has no byte order");
	schema->is_big_endian = order == CTF_BIG;
	schema->is_tsdl = true;
}

static void read_env(struct tsdl_parser *parser)
{
	SCOPED_BUFFER struct buffer digits = {0};

	for (struct entry entry; next_entry(parser, &entry);) {
		digits.length = 0;
		buffer_int(&digits, (int64_t)entry.value.number);
		if (!ctf_schema_afford(parser->schema, 1))
			tsdl_fail(&parser->lex, CTF_TOO_MANY_PARTS);
		ctf_schema_set_env(parser->schema, entry.key,
				   entry.value.is_number ? buffer_view(&digits) : entry.value.text);
	}
}

static void read_clock(struct tsdl_parser *parser)
{
	struct ctf_clock clock = {.frequency = NS_PER_S};
	struct str name = STR("");

	for (struct entry entry; next_entry(parser, &entry);) {
		take_number(parser, &entry, "freq", &clock.frequency);
		if (str_is(entry.key, "name"))
			name = entry.value.text;
		else if (str_is(entry.key, "offset_s"))
			clock.offset_s = (int64_t)entry.value.number;
		else if (str_is(entry.key, "offset"))
			clock.offset_cycles = entry.value.number;
	}
	if (!clock.frequency)
		tsdl_fail(&parser->lex, "a clock's frequency is 0");
	ctf_schema_add_clock(parser->schema, name, clock);
}

static void read_stream(struct tsdl_parser *parser)
{
	struct ctf_stream_class stream = {0};

	for (struct entry entry; next_entry(parser, &entry);) {
		take_number(parser, &entry, "id", &stream.id);
		take_scope(parser, &entry, "packet.context", &stream.packet_context);
		take_scope(parser, &entry, "event.header", &stream.event_header);
		take_scope(parser, &entry, "event.context", &stream.event_context);
	}
	if (!parser->lex.failure && !ctf_schema_add_stream(parser->schema, &stream))
		tsdl_fail(&parser->lex, "two streams have the id %" PRIu64, stream.id);
}

static void read_event(struct tsdl_parser *parser)
{
	struct ctf_event_class event = {0};

	for (struct entry entry; next_entry(parser, &entry);) {
		if (str_is(entry.key, "name"))
			event.name = entry.value.text;
		take_number(parser, &entry, "id", &event.id);
		event.names_stream |= take_number(parser, &entry, "stream_id", &event.stream_id);
		take_scope(parser, &entry, "context", &event.context);
		take_scope(parser, &entry, "fields", &event.payload);
	}
	if (!parser->lex.failure)
		ctf_schema_add_event(parser->schema, &event);
}

static void skip_block(struct tsdl_parser *parser)
{
	for (struct entry entry; next_entry(parser, &entry);)
		continue;
}

static bool accept_block(struct tsdl_parser *parser)
{
	static const struct {
		const char *keyword;
		void (*read)(struct tsdl_parser *parser);
	} blocks[] = {
		{"event", read_event}, {"stream", read_stream}, {"trace", read_trace},
		{"env", read_env},     {"clock", read_clock},   {"callsite", skip_block},
	};

	for (size_t i = 0; i < COUNT_OF(blocks); i++) {
		if (!tsdl_accept_word(&parser->lex, blocks[i].keyword))
			continue;

		size_t mark = tsdl_enter(parser);

		if (!ctf_schema_afford(parser->schema, 2))
			tsdl_fail(&parser->lex, CTF_TOO_MANY_PARTS);
		tsdl_expect(&parser->lex, '{');
		blocks[i].read(parser);
		tsdl_leave(parser, mark);
		return true;
	}
	return false;
}

struct error *ctf_tsdl_parse(struct str text, struct ctf_schema *schema, bool *is_cut)
{
	CLEANUP(tsdl_parser_deinit) struct tsdl_parser parser = {.schema = schema};
	struct tsdl_lexer *lex = &parser.lex;

	tsdl_lexer_start(lex, text, &schema->arena);
	while (lex->token != TOKEN_END) {
		if (tsdl_at_compound_type(&parser)) {
			// Several of these may share one semicolon.
			tsdl_type(&parser);
		} else if (!tsdl_accept(lex, ';')) {
			if (!accept_block(&parser) && !tsdl_accept_alias(&parser))
				tsdl_fail_expecting(lex, "a declaration");
			tsdl_expect(lex, ';');
		}
	}
	if (!schema->is_tsdl)
		tsdl_fail(lex, "there is no trace block");
	*is_cut = lex->failed_at_end && schema->is_tsdl;
	return TAKE(lex->failure);
}
