#include "readers/ctf/tsdl_types.h"

#include "base/limits.h"

void tsdl_parser_deinit(struct tsdl_parser *parser)
{
	error_destroy(parser->lex.failure);
	intern_deinit(&parser->names);
	free(parser->types.items);
	free(parser->hidden.items);
	buffer_deinit(&parser->name);
	free(parser->members.items);
	free(parser->labels.items);
}

static void spend(struct tsdl_parser *parser)
{
	if (!ctf_schema_afford(parser->schema, 1))
		tsdl_fail(&parser->lex, CTF_TOO_MANY_PARTS);
}

static struct ctf_type *new_type(struct tsdl_parser *parser, enum ctf_form form)
{
	spend(parser);
	return ctf_schema_new_type(parser->schema, form);
}

static struct ctf_type *copy_type(struct tsdl_parser *parser, const struct ctf_type *type)
{
	return memcpy(new_type(parser, type->form), type, sizeof(*type));
}

size_t tsdl_enter(struct tsdl_parser *parser)
{
	if (++parser->depth > LIMIT_NESTING)
		tsdl_fail(&parser->lex, "types are nested over %d deep, which is the limit",
			  LIMIT_NESTING);
	return parser->hidden.count;
}

void tsdl_leave(struct tsdl_parser *parser, size_t mark)
{
	parser->depth--;
	while (parser->hidden.count > mark) {
		struct tsdl_binding before = parser->hidden.items[--parser->hidden.count];

		parser->types.items[before.name] = before.type;
	}
}

static void add_to_name(struct tsdl_parser *parser, struct str word)
{
	if (parser->name.length)
		buffer_char(&parser->name, ' ');
	buffer_str(&parser->name, word);
}

static void set_name(struct tsdl_parser *parser, const char *keyword, struct str word)
{
	parser->name.length = 0;
	buffer_text(&parser->name, keyword);
	add_to_name(parser, word);
}

static void bind_name(struct tsdl_parser *parser, const struct ctf_type *type)
{
	uint32_t name = intern_id(&parser->names, buffer_view(&parser->name));

	spend(parser);
	ARRAY_PUSH(parser->hidden, (struct tsdl_binding){name, ARRAY_AT(parser->types, name)});
	parser->types.items[name] = type;
}

static const struct ctf_type *look_up_name(struct tsdl_parser *parser)
{
	struct str name = buffer_view(&parser->name);
	uint32_t id;

	if (intern_find(&parser->names, name, &id) && parser->types.items[id])
		return parser->types.items[id];
	tsdl_fail(&parser->lex, "the type '%.*s' is not declared", STR_ARGS(str_head(name, 100)));
	return new_type(parser, CTF_STRUCT);
}

// Reads a name such as "unsigned long". If a field's name follows, it is the last word, and is
// returned in `*field`.
static void read_type_name(struct tsdl_parser *parser, struct str *field)
{
	struct tsdl_lexer *lex = &parser->lex;

	parser->name.length = 0;
	if (lex->token != TOKEN_WORD)
		tsdl_fail_expecting(lex, "a type");
	while (lex->token == TOKEN_WORD || lex->token == '*') {
		struct str word = lex->token == '*' ? STR("*") : lex->text;

		tsdl_advance(lex);
		if (field && parser->name.length && lex->token != TOKEN_WORD && lex->token != '*')
			*field = word;
		else if (!str_is(word, "const"))
			add_to_name(parser, word);
	}
}

static uint32_t alignment(struct tsdl_lexer *lex, struct tsdl_value value)
{
	uint64_t align = tsdl_unsigned(lex, value, STR("align"), CTF_MAX_ALIGN);

	if (align && !(align & (align - 1)))
		return (uint32_t)align;
	tsdl_fail(lex, "an alignment must be a power of two");
	return 1;
}

enum ctf_order tsdl_byte_order(struct tsdl_lexer *lex, struct tsdl_value value)
{
	if (str_is(value.text, "be") || str_is(value.text, "network"))
		return CTF_BIG;
	if (str_is(value.text, "le"))
		return CTF_LITTLE;
	if (!str_is(value.text, "native"))
		tsdl_fail(lex, "a byte order must be le, be, network or native");
	return CTF_NATIVE;
}

static void set_attribute(struct tsdl_lexer *lex, struct ctf_type *type, struct str key,
			  struct tsdl_value value)
{
	if (str_is(key, "size")) {
		type->length = tsdl_unsigned(lex, value, key, UINT16_MAX);
	} else if (str_is(key, "align")) {
		type->align = alignment(lex, value);
	} else if (str_is(key, "signed")) {
		type->is_signed = value.number || str_is_any_case(value.text, "true");
	} else if (str_is(key, "encoding")) {
		type->is_character = !str_is(value.text, "none");
	} else if (str_is(key, "base")) {
		type->is_hex = value.number == 16 || str_starts(value.text, "hex") ||
			       str_is_any_case(value.text, "x") || str_is(value.text, "p");
	} else if (str_is(key, "byte_order")) {
		type->order = tsdl_byte_order(lex, value);
	} else if (str_is(key, "map") && str_eat(&value.text, "clock.")) {
		str_cut(value.text, ".", &type->clock, NULL);
	} else if (str_is(key, "exp_dig")) {
		type->exponent_bits = (uint8_t)tsdl_unsigned(lex, value, key, 30);
		type->length += type->exponent_bits;
	} else if (str_is(key,
			  "mant_dig")) { // counts the hidden bit, which makes room for the sign
		type->length += tsdl_unsigned(lex, value, key, UINT16_MAX);
	}
}

static void read_attributes(struct tsdl_lexer *lex, struct ctf_type *type)
{
	tsdl_expect(lex, '{');
	while (tsdl_block_continues(lex)) {
		struct str key = tsdl_dotted_name(lex);

		tsdl_expect(lex, '=');
		set_attribute(lex, type, key, tsdl_value(lex));
		tsdl_expect(lex, ';');
	}
}

static const struct ctf_type *read_number_type(struct tsdl_parser *parser, enum ctf_form form)
{
	struct ctf_type *type = new_type(parser, form);

	type->align = 0;
	read_attributes(&parser->lex, type);
	if (!type->length ||
	    (form == CTF_REAL && (!type->exponent_bits || type->length <= type->exponent_bits)))
		tsdl_fail(&parser->lex, "a number's type has no size");
	if (!type->align)
		type->align = type->length % 8 ? 1 : 8;
	return type;
}

static const struct ctf_path *make_path(struct tsdl_parser *parser, struct str text)
{
	static const char *const prefixes[CTF_SCOPE_COUNT] = {
		"trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
		"stream.event.context.", "event.context.",         "event.fields.",
	};
	struct ctf_path *path = ARENA_NEW(&parser->schema->arena, struct ctf_path);
	struct str names[LIMIT_NESTING];

	path->origin = CTF_NEAREST;
	for (unsigned scope = 0; scope < CTF_SCOPE_COUNT && path->origin == CTF_NEAREST; scope++)
		if (str_eat(&text, prefixes[scope]))
			path->origin = scope;
	for (struct str name; path->count < LIMIT_NESTING && str_split(&text, '.', &name);) {
		names[path->count++] = str_trim(name);
		spend(parser);
	}
	path->names = ctf_schema_keep(parser->schema, names, path->count, sizeof(*names));
	return path;
}

// The length is a number, a number in the environment, or an earlier field.
static const struct ctf_type *array_of(struct tsdl_parser *parser, const struct ctf_type *item,
				       struct tsdl_value length)
{
	bool is_text = item->form == CTF_INTEGER && item->is_character && item->length == 8 &&
		       item->align == 8;
	struct ctf_type *type = new_type(parser, is_text ? CTF_TEXT : CTF_ARRAY);

	type->item = is_text ? NULL : item;
	if (length.is_number)
		type->length = tsdl_unsigned(&parser->lex, length, STR("length"), INT64_MAX);
	else if (!str_eat(&length.text, "env."))
		type->source = make_path(parser, length.text);
	else if (!str_to_uint(ctf_schema_env(parser->schema, length.text), &type->length))
		tsdl_fail(&parser->lex, "the environment has no number for this length");
	return type;
}

// What follows a declared name. As in C, the first length is the outermost.
static const struct ctf_type *read_lengths(struct tsdl_parser *parser, const struct ctf_type *type)
{
	if (!tsdl_accept(&parser->lex, '['))
		return type;

	size_t mark = tsdl_enter(parser);
	struct tsdl_value length = tsdl_value(&parser->lex);

	tsdl_expect(&parser->lex, ']');
	type = array_of(parser, read_lengths(parser, type), length);
	tsdl_leave(parser, mark);
	return type;
}

static const struct ctf_type *read_specifier(struct tsdl_parser *parser, struct str *field);

// A type and the names declared with it: of members, or for a `typedef` of types.
static void read_declaration(struct tsdl_parser *parser, bool is_typedef)
{
	struct tsdl_lexer *lex = &parser->lex;
	struct str name = STR_UNKNOWN;
	const struct ctf_type *base = read_specifier(parser, &name);

	if (!name.data && lex->token == ';')
		return;
	do {
		struct ctf_member member = {.spelling = name.data ? name : tsdl_expect_word(lex)};

		member.type = read_lengths(parser, base);
		member.name = member.spelling;
		str_eat(&member.name, "_");
		name = STR_UNKNOWN;
		if (is_typedef) {
			set_name(parser, "", member.spelling);
			bind_name(parser, member.type);
		} else {
			spend(parser);
			ARRAY_PUSH(parser->members, member);
		}
	} while (tsdl_accept(lex, ','));
}

static struct ctf_type *read_members(struct tsdl_parser *parser, enum ctf_form form)
{
	struct ctf_type *type = new_type(parser, form);
	size_t mark = tsdl_enter(parser), first = parser->members.count;

	tsdl_expect(&parser->lex, '{');
	while (tsdl_block_continues(&parser->lex)) {
		if (!tsdl_accept_alias(parser))
			read_declaration(parser, false);
		tsdl_expect(&parser->lex, ';');
	}
	type->member_count = parser->members.count - first;
	if (type->member_count)
		type->members = ctf_schema_keep(parser->schema, &parser->members.items[first],
						type->member_count, sizeof(struct ctf_member));
	parser->members.count = first;
	tsdl_leave(parser, mark);
	return type;
}

// What may follow `struct`, `variant` or `enum`.
static struct str read_tag(struct tsdl_lexer *lex)
{
	return lex->token == TOKEN_WORD ? tsdl_expect_word(lex) : STR_UNKNOWN;
}

// Gives a new type its tag, if it has one; without a new type, looks the tag up.
static const struct ctf_type *tagged(struct tsdl_parser *parser, const char *keyword,
				     struct str tag, const struct ctf_type *type)
{
	if (type && !tag.data)
		return type;
	set_name(parser, keyword, tag);
	if (!type)
		return look_up_name(parser);
	bind_name(parser, type);
	return type;
}

static const struct ctf_type *read_struct(struct tsdl_parser *parser)
{
	struct tsdl_lexer *lex = &parser->lex;
	struct str tag = read_tag(lex);
	struct ctf_type *type = lex->token == '{' ? read_members(parser, CTF_STRUCT) : NULL;

	if (type && tsdl_accept_word(lex, "align")) {
		tsdl_expect(lex, '(');
		type->align = alignment(lex, tsdl_value(lex));
		tsdl_expect(lex, ')');
	}
	return tagged(parser, "struct", tag, type);
}

static const struct ctf_type *read_variant(struct tsdl_parser *parser)
{
	struct tsdl_lexer *lex = &parser->lex;
	struct str tag = read_tag(lex);
	const struct ctf_path *selector = NULL;

	if (tsdl_accept(lex, '<')) {
		selector = make_path(parser, tsdl_dotted_name(lex));
		tsdl_expect(lex, '>');
	}

	bool is_new = lex->token == '{';
	struct ctf_type *type = is_new ? read_members(parser, CTF_VARIANT)
				       : copy_type(parser, tagged(parser, "variant", tag, NULL));

	if (selector)
		type->source = selector;
	return is_new ? tagged(parser, "variant", tag, type) : type;
}

static uint64_t read_bound(struct tsdl_lexer *lex)
{
	struct tsdl_value value = tsdl_value(lex);

	if (!value.is_number)
		tsdl_fail(lex, "a label's value must be a number");
	return (uint64_t)value.number;
}

static struct ctf_ranges read_labels(struct tsdl_parser *parser)
{
	struct tsdl_lexer *lex = &parser->lex;
	uint64_t next = 0;

	parser->labels.count = 0;
	tsdl_expect(lex, '{');
	while (tsdl_block_continues(lex)) {
		struct ctf_range range = {.label = lex->text, .low = next, .high = next};

		if (!tsdl_accept(lex, TOKEN_STRING))
			tsdl_expect_word(lex);
		if (tsdl_accept(lex, '='))
			range.low = range.high = read_bound(lex);
		if (tsdl_accept(lex, TOKEN_ELLIPSIS))
			range.high = read_bound(lex);
		if (lex->token != '}')
			tsdl_expect(lex, ',');
		next = range.high + 1;
		spend(parser);
		ARRAY_PUSH(parser->labels, range);
	}
	return (struct ctf_ranges){ctf_schema_keep(parser->schema, parser->labels.items,
						   parser->labels.count, sizeof(struct ctf_range)),
				   parser->labels.count};
}

static const struct ctf_type *read_enum(struct tsdl_parser *parser)
{
	struct tsdl_lexer *lex = &parser->lex;
	struct str tag = read_tag(lex);
	struct ctf_type *type;

	if (tsdl_accept(lex, ':')) {
		size_t mark = tsdl_enter(parser);

		type = copy_type(parser, tsdl_type(parser));
		tsdl_leave(parser, mark);
	} else if (lex->token == '{') {
		set_name(parser, "", STR("int"));
		type = copy_type(parser, look_up_name(parser));
	} else {
		return tagged(parser, "enum", tag, NULL);
	}
	if (type->form != CTF_INTEGER)
		tsdl_fail(lex, "an enumeration must be of integers");
	type->is_character = false;
	type->labels = read_labels(parser);
	return tagged(parser, "enum", tag, type);
}

static const struct ctf_type *read_specifier(struct tsdl_parser *parser, struct str *field)
{
	struct tsdl_lexer *lex = &parser->lex;

	tsdl_accept_word(lex, "const");
	if (tsdl_accept_word(lex, "integer"))
		return read_number_type(parser, CTF_INTEGER);
	if (tsdl_accept_word(lex, "floating_point"))
		return read_number_type(parser, CTF_REAL);
	if (tsdl_accept_word(lex, "struct"))
		return read_struct(parser);
	if (tsdl_accept_word(lex, "variant"))
		return read_variant(parser);
	if (tsdl_accept_word(lex, "enum"))
		return read_enum(parser);
	if (tsdl_accept_word(lex, "string")) {
		if (lex->token == '{')
			read_attributes(lex, &(struct ctf_type){0});
		return new_type(parser, CTF_STRING);
	}
	read_type_name(parser, field);
	return look_up_name(parser);
}

const struct ctf_type *tsdl_type(struct tsdl_parser *parser)
{
	return read_specifier(parser, NULL);
}

bool tsdl_at_compound_type(const struct tsdl_parser *parser)
{
	struct str word = parser->lex.text;

	return parser->lex.token == TOKEN_WORD &&
	       (str_is(word, "struct") || str_is(word, "variant") || str_is(word, "enum"));
}

bool tsdl_accept_alias(struct tsdl_parser *parser)
{
	if (tsdl_accept_word(&parser->lex, "typedef")) {
		read_declaration(parser, true);
		return true;
	}
	if (!tsdl_accept_word(&parser->lex, "typealias"))
		return false;

	const struct ctf_type *type = read_lengths(parser, tsdl_type(parser));

	if (!tsdl_accept(&parser->lex, TOKEN_DEFINE))
		tsdl_fail_expecting(&parser->lex, "':='");
	read_type_name(parser, NULL);
	bind_name(parser, type);
	return true;
}
