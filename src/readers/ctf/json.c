// CTF 2 metadata: a sequence of JSON fragments.
#include <inttypes.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "readers/ctf/metadata.h"

// json-c holds a whole fragment as a tree, in which an object takes the time and memory of about
// eight other values.
enum { MAX_FRAGMENT_VALUES = 1 << 19, OBJECT_WEIGHT = 8, COMPARISONS_PER_VALUE = 8 };
enum { JSON_LEVELS_PER_TYPE = 4 };

#define JSON_EACH(entry, object) json_object_object_foreachC(object, entry)

// The first failure is kept, and reading goes on with harmless values.
struct parser {
	struct ctf_schema *schema;
	struct intern alias_names;
	ARRAY(const struct ctf_type *) aliases;
	bool has_preamble;
	char failure[300];
};

static void parser_deinit(struct parser *parser)
{
	intern_deinit(&parser->alias_names);
	free(parser->aliases.items);
}

PRINTF_LIKE(2, 3) static void fail(struct parser *parser, const char *format, ...)
{
	va_list args;

	if (parser->failure[0])
		return;
	va_start(args, format);
	vsnprintf(parser->failure, sizeof(parser->failure), format, args);
	va_end(args);
}

static void *new_parts(struct parser *parser, size_t count, size_t size)
{
	if (!ctf_schema_afford(parser->schema, count))
		fail(parser, CTF_TOO_MANY_PARTS);
	return arena_alloc(&parser->schema->arena, count * size);
}

// NULL if it is absent, or of another type, which is a failure.
static json_object *property(struct parser *parser, json_object *object, const char *key,
			     json_type type)
{
	json_object *value = json_object_object_get(object, key);

	if (!value || json_object_is_type(value, type))
		return value;
	fail(parser, "'%s' must be of the JSON type %s", key, json_type_to_name(type));
	return NULL;
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

// Valid as long as the fragment; unknown for what is not a string.
static struct str text_of(json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return STR_UNKNOWN;
	return (struct str){json_object_get_string(value),
			    (size_t)json_object_get_string_len(value)};
}

static struct str text_property(struct parser *parser, json_object *object, const char *key)
{
	return text_of(property(parser, object, key, json_type_string));
}

static struct str keep(struct parser *parser, struct str text)
{
	return arena_copy(&parser->schema->arena, text);
}

// A negative number in two's complement.
static uint64_t bits_of(json_object *value)
{
	int64_t number = json_object_get_int64(value);

	return number < 0 ? (uint64_t)number : json_object_get_uint64(value);
}

static uint64_t unsigned_property(struct parser *parser, json_object *object, const char *key,
				  uint64_t otherwise)
{
	json_object *value = property(parser, object, key, json_type_int);

	if (json_object_get_int64(value) < 0)
		fail(parser, "'%s' is negative", key);
	return value ? json_object_get_uint64(value) : otherwise;
}

static uint32_t alignment(struct parser *parser, json_object *object, const char *key)
{
	uint64_t align = unsigned_property(parser, object, key, 1);

	if (align && align <= CTF_MAX_ALIGN && !(align & (align - 1)))
		return (uint32_t)align;
	fail(parser, "'%s' must be a power of two up to %d", key, CTF_MAX_ALIGN);
	return 1;
}

// Fills one range for each [low, high] in `set`, and returns how many.
static size_t read_ranges(struct parser *parser, json_object *set, struct str label,
			  struct ctf_range *ranges)
{
	for (size_t i = 0; i < length_of(set); i++) {
		json_object *pair = json_object_array_get_idx(set, i);

		if (length_of(pair) != 2)
			fail(parser, "a range must have two ends");
		else
			ranges[i] = (struct ctf_range){label,
						       bits_of(json_object_array_get_idx(pair, 0)),
						       bits_of(json_object_array_get_idx(pair, 1))};
	}
	return length_of(set);
}

static struct ctf_ranges read_labels(struct parser *parser, json_object *object)
{
	json_object *mappings = property(parser, object, "mappings", json_type_object);
	json_object_iter entry;
	size_t count = 0;

	if (!mappings)
		return (struct ctf_ranges){0};
	JSON_EACH(entry, mappings)
		count += length_of(entry.val);

	struct ctf_range *ranges = new_parts(parser, count, sizeof(*ranges));

	count = 0;
	JSON_EACH(entry, mappings)
		count += read_ranges(parser, entry.val, keep(parser, str_from(entry.key)),
				     ranges + count);
	return (struct ctf_ranges){ranges, count};
}

// The index of `word`, or `count`.
static size_t index_of(struct str word, const char *const *words, size_t count)
{
	size_t i = 0;

	while (i < count && !(words[i] && str_is(word, words[i])))
		i++;
	return i;
}

static uint16_t read_roles(struct parser *parser, json_object *object)
{
	static const char *const names[CTF_ROLE_COUNT] = {
		[CTF_MAGIC] = "packet-magic-number",
		[CTF_UUID] = "metadata-stream-uuid",
		[CTF_STREAM_CLASS] = "data-stream-class-id",
		[CTF_STREAM_INSTANCE] = "data-stream-id",
		[CTF_TIME] = "default-clock-timestamp",
		[CTF_END_TIME] = "packet-end-default-clock-timestamp",
		[CTF_CONTENT_BITS] = "packet-content-length",
		[CTF_PACKET_BITS] = "packet-total-length",
		[CTF_SEQUENCE] = "packet-sequence-number",
		[CTF_DISCARDED] = "discarded-event-record-counter-snapshot",
		[CTF_EVENT_CLASS] = "event-record-class-id",
	};
	json_object *list = property(parser, object, "roles", json_type_array);
	unsigned roles = 0;

	for (size_t i = 0; i < length_of(list); i++)
		roles |= CTF_ROLE(index_of(text_of(json_object_array_get_idx(list, i)), names,
					   CTF_ROLE_COUNT));
	return (uint16_t)(roles & (CTF_ROLE(CTF_ROLE_COUNT) - 1));
}

static const struct ctf_path *read_path(struct parser *parser, json_object *object, const char *key)
{
	static const char *const origins[CTF_SCOPE_COUNT] = {
		"packet-header",
		"packet-context",
		"event-record-header",
		"event-record-common-context",
		"event-record-specific-context",
		"event-record-payload",
	};
	json_object *location = property(parser, object, key, json_type_object);
	json_object *steps = property(parser, location, "path", json_type_array);
	struct str origin = text_property(parser, location, "origin");
	struct str *names = new_parts(parser, length_of(steps), sizeof(*names));
	struct ctf_path *path = new_parts(parser, 1, sizeof(*path));

	path->names = names;
	path->origin = (enum ctf_scope)index_of(origin, origins, CTF_SCOPE_COUNT);
	for (size_t i = 0; i < length_of(steps); i++) {
		struct str name = text_of(json_object_array_get_idx(steps, i));

		if (name.data)
			names[path->count++] = keep(parser, name);
		else if (path->count) // null is the parent
			path->count--;
		else
			path->levels_up++;
	}
	if (!path->count || (origin.data && (path->origin == CTF_ENCLOSING || path->levels_up)))
		fail(parser, "'%s' does not lead to a field", key);
	return path;
}

static void read_fixed_length(struct parser *parser, json_object *object, struct ctf_type *type)
{
	struct str order = text_property(parser, object, "byte-order");
	struct str bit_order = text_property(parser, object, "bit-order");

	type->length = unsigned_property(parser, object, "length", 0);
	type->align = alignment(parser, object, "alignment");
	type->order = str_is(order, "big-endian") ? CTF_BIG : CTF_LITTLE;
	type->is_reversed =
		str_is(bit_order, type->order == CTF_BIG ? "first-to-last" : "last-to-first");
	if (!type->length || type->length > UINT16_MAX)
		fail(parser, "a number's 'length' must be from 1 to %d", UINT16_MAX);
	if (type->order == CTF_LITTLE && !str_is(order, "little-endian"))
		fail(parser, "'byte-order' must be big-endian or little-endian");
	if (type->form != CTF_REAL)
		return;
	type->exponent_bits = type->length == 16 ? 5 : type->length == 32 ? 8 : 11;
	if (type->length != 16 && type->length % 32)
		fail(parser, "no floating point number has %" PRIu64 " bits", type->length);
}

static void read_encoding(struct parser *parser, json_object *object, struct ctf_type *type)
{
	static const char *const names[] = {"utf-16le", "utf-16be", "utf-32le", "utf-32be"};
	struct str encoding = text_property(parser, object, "encoding");
	size_t index = index_of(encoding, names, COUNT_OF(names));

	if (!encoding.data || str_is(encoding, "utf-8"))
		return;
	if (index == COUNT_OF(names))
		fail(parser, "the encoding '%.*s' is not known", STR_ARGS(encoding));
	type->unit_bytes = index < 2 ? 2 : 4;
	type->order = index % 2 ? CTF_BIG : CTF_LITTLE;
}

static const struct ctf_type *read_type(struct parser *parser, json_object *owner, const char *key);

static void read_member(struct parser *parser, json_object *object, struct ctf_member *member)
{
	json_object *set = property(parser, object, "selector-field-ranges", json_type_array);
	struct ctf_range *ranges = new_parts(parser, length_of(set), sizeof(*ranges));
	struct str name = text_property(parser, object, "name");

	member->name = member->spelling = name.data ? keep(parser, name) : STR("");
	member->type = read_type(parser, object, "field-class");
	member->chosen_by = (struct ctf_ranges){ranges, read_ranges(parser, set, STR(""), ranges)};
}

static void read_members(struct parser *parser, json_object *object, const char *key,
			 struct ctf_type *type)
{
	json_object *list = property(parser, object, key, json_type_array);
	struct ctf_member *members = new_parts(parser, length_of(list), sizeof(*members));

	type->members = members;
	type->member_count = length_of(list);
	for (size_t i = 0; i < type->member_count && !parser->failure[0]; i++)
		read_member(parser, json_object_array_get_idx(list, i), &members[i]);
}

static void read_optional(struct parser *parser, json_object *object, struct ctf_type *type)
{
	static const struct ctf_range when_true = {.low = 1, .high = UINT64_MAX};
	struct ctf_member *member = new_parts(parser, 1, sizeof(*member));

	read_member(parser, object, member);
	if (!member->chosen_by.count)
		member->chosen_by = (struct ctf_ranges){&when_true, 1};
	type->members = member;
	type->member_count = 1;
}

static void read_details(struct parser *parser, json_object *object, struct ctf_type *type)
{
	if (type->form <= CTF_REAL)
		read_fixed_length(parser, object, type);
	if (type->form == CTF_INTEGER || type->form == CTF_VARINT) {
		type->is_hex |=
			unsigned_property(parser, object, "preferred-display-base", 10) == 16;
		type->labels = read_labels(parser, object);
	}
	if (type->form == CTF_STRING || type->form == CTF_TEXT)
		read_encoding(parser, object, type);
	if (type->form == CTF_ARRAY || type->form == CTF_STRUCT)
		type->align = alignment(parser, object, "minimum-alignment");
	if (type->form == CTF_ARRAY)
		type->item = read_type(parser, object, "element-field-class");
	if (type->form == CTF_STRUCT)
		read_members(parser, object, "member-classes", type);
	if (type->form == CTF_VARIANT)
		read_members(parser, object, "options", type);
	if (type->form == CTF_OPTIONAL)
		read_optional(parser, object, type);
	if (type->form >= CTF_VARIANT)
		type->source = read_path(parser, object, "selector-field-location");
	type->roles = read_roles(parser, object);
}

static struct ctf_type *new_type(struct parser *parser, struct str name)
{
	static const struct {
		const char *name;
		enum ctf_form form;
	} forms[] = {
		{"fixed-length-unsigned-integer", CTF_INTEGER},
		{"fixed-length-signed-integer", CTF_INTEGER},
		{"fixed-length-bit-array", CTF_INTEGER},
		{"fixed-length-bit-map", CTF_INTEGER},
		{"fixed-length-boolean", CTF_BOOLEAN},
		{"fixed-length-floating-point-number", CTF_REAL},
		{"variable-length-unsigned-integer", CTF_VARINT},
		{"variable-length-signed-integer", CTF_VARINT},
		{"null-terminated-string", CTF_STRING},
		{"static-length-string", CTF_TEXT},
		{"dynamic-length-string", CTF_TEXT},
		{"static-length-blob", CTF_BLOB},
		{"dynamic-length-blob", CTF_BLOB},
		{"static-length-array", CTF_ARRAY},
		{"dynamic-length-array", CTF_ARRAY},
		{"structure", CTF_STRUCT},
		{"variant", CTF_VARIANT},
		{"optional", CTF_OPTIONAL},
	};

	if (!ctf_schema_afford(parser->schema, 1))
		fail(parser, CTF_TOO_MANY_PARTS);
	for (size_t i = 0; i < COUNT_OF(forms); i++)
		if (str_is(name, forms[i].name))
			return ctf_schema_new_type(parser->schema, forms[i].form);
	fail(parser, "the field class '%.*s' is not known", STR_ARGS(name));
	return ctf_schema_new_type(parser->schema, CTF_STRUCT);
}

// The depth of the JSON text bounds this recursion.
static const struct ctf_type *read_type(struct parser *parser, json_object *owner, const char *key)
{
	json_object *object = json_object_object_get(owner, key);
	struct str alias = text_of(object);
	uint32_t id;

	if (alias.data && intern_find(&parser->alias_names, alias, &id))
		return parser->aliases.items[id];
	if (alias.data)
		fail(parser, "the alias '%.*s' is not declared", STR_ARGS(alias));
	if (!object)
		fail(parser, "'%s' is missing", key);

	struct str name = text_property(parser, object, "type");
	struct ctf_type *type = new_type(parser, name);

	type->is_signed = str_ends(name, "-signed-integer");
	type->is_hex = str_starts(name, "fixed-length-bit-");
	if (str_starts(name, "dynamic-"))
		type->source = read_path(parser, object, "length-field-location");
	if (str_starts(name, "static-"))
		type->length = unsigned_property(parser, object, "length", 0);
	read_details(parser, object, type);
	return type;
}

static const struct ctf_type *read_scope(struct parser *parser, json_object *owner, const char *key)
{
	const struct ctf_type *type =
		json_object_object_get(owner, key) ? read_type(parser, owner, key) : NULL;

	if (type && type->form != CTF_STRUCT)
		fail(parser, "'%s' must be a structure", key);
	return type;
}

static void read_preamble(struct parser *parser, json_object *fragment)
{
	json_object *uuid = property(parser, fragment, "uuid", json_type_array);
	json_object *extensions = property(parser, fragment, "extensions", json_type_object);
	uint64_t version = unsigned_property(parser, fragment, "version", 0);

	if (version != 2)
		fail(parser, "it is of CTF %" PRIu64 "; 1.8 and 2 are read", version);
	// An extension may change how anything is decoded, so the specification forbids going on.
	if (extensions && json_object_object_length(extensions))
		fail(parser, "the trace needs extensions to CTF 2, and none is supported");
	parser->has_preamble = true;
	parser->schema->has_uuid = length_of(uuid) == CTF_UUID_BYTES;
	for (size_t i = 0; parser->schema->has_uuid && i < CTF_UUID_BYTES; i++)
		parser->schema->uuid[i] = (uint8_t)bits_of(json_object_array_get_idx(uuid, i));
}

static void read_alias(struct parser *parser, json_object *fragment)
{
	const struct ctf_type *type = read_type(parser, fragment, "field-class");
	uint32_t id = intern_id(&parser->alias_names, text_property(parser, fragment, "name"));

	ARRAY_AT(parser->aliases, id) = type;
}

static void read_trace(struct parser *parser, json_object *fragment)
{
	json_object *env = property(parser, fragment, "environment", json_type_object);
	json_object_iter entry;

	parser->schema->packet_header = read_scope(parser, fragment, "packet-header-field-class");
	if (!env)
		return;
	if (!ctf_schema_afford(parser->schema, (size_t)json_object_object_length(env)))
		fail(parser, CTF_TOO_MANY_PARTS);
	JSON_EACH(entry, env)
		ctf_schema_set_env(parser->schema, str_from(entry.key),
				   str_from(json_object_get_string(entry.val)));
}

static void read_clock(struct parser *parser, json_object *fragment)
{
	json_object *offset = property(parser, fragment, "offset-from-origin", json_type_object);
	struct ctf_clock clock = {
		.frequency = unsigned_property(parser, fragment, "frequency", 0),
		.offset_s =
			json_object_get_int64(property(parser, offset, "seconds", json_type_int)),
		.offset_cycles = unsigned_property(parser, offset, "cycles", 0),
	};

	if (!clock.frequency)
		fail(parser, "a clock has no frequency");
	ctf_schema_add_clock(parser->schema, text_property(parser, fragment, "id"), clock);
}

static void read_stream(struct parser *parser, json_object *fragment)
{
	struct ctf_stream_class stream = {
		.id = unsigned_property(parser, fragment, "id", 0),
		.clock = keep(parser, text_property(parser, fragment, "default-clock-class-id")),
	};

	stream.packet_context = read_scope(parser, fragment, "packet-context-field-class");
	stream.event_header = read_scope(parser, fragment, "event-record-header-field-class");
	stream.event_context =
		read_scope(parser, fragment, "event-record-common-context-field-class");
	if (!ctf_schema_add_stream(parser->schema, &stream))
		fail(parser, "two streams have the id %" PRIu64, stream.id);
}

static void read_event(struct parser *parser, json_object *fragment)
{
	struct ctf_event_class event = {.names_stream = true};

	event.id = unsigned_property(parser, fragment, "id", 0);
	event.stream_id = unsigned_property(parser, fragment, "data-stream-class-id", 0);
	event.name = keep(parser, text_property(parser, fragment, "name"));
	event.context = read_scope(parser, fragment, "specific-context-field-class");
	event.payload = read_scope(parser, fragment, "payload-field-class");
	ctf_schema_add_event(parser->schema, &event);
}

static void read_fragment(struct parser *parser, json_object *fragment)
{
	struct str type = text_property(parser, fragment, "type");

	if (!ctf_schema_afford(parser->schema, 4))
		fail(parser, CTF_TOO_MANY_PARTS);
	else if (str_is(type, "preamble"))
		read_preamble(parser, fragment);
	else if (!parser->has_preamble)
		fail(parser, "the first fragment is not a preamble");
	else if (str_is(type, "event-record-class"))
		read_event(parser, fragment);
	else if (str_is(type, "field-class-alias"))
		read_alias(parser, fragment);
	else if (str_is(type, "data-stream-class"))
		read_stream(parser, fragment);
	else if (str_is(type, "clock-class"))
		read_clock(parser, fragment);
	else if (str_is(type, "trace-class"))
		read_trace(parser, fragment);
	else
		fail(parser, "the fragment type '%.*s' is not known", STR_ARGS(type));
}

static void parse_fragment(struct parser *parser, json_tokener *tokener, struct str text)
{
	int64_t values = 0;

	for (size_t i = 0; i < text.length; i++)
		values += (text.data[i] == ',') + (text.data[i] == '[') * 2 +
			  (text.data[i] == '{') * OBJECT_WEIGHT;
	parser->schema->budget->comparisons -= values * COMPARISONS_PER_VALUE;
	if (values > MAX_FRAGMENT_VALUES || parser->schema->budget->comparisons < 0) {
		fail(parser, "there are more JSON values than the limit");
		return;
	}
	json_tokener_reset(tokener);

	json_object *fragment = json_tokener_parse_ex(tokener, text.data, (int)text.length);
	enum json_tokener_error status = json_tokener_get_error(tokener);

	if (status == json_tokener_success)
		read_fragment(parser, fragment);
	else
		fail(parser, "a fragment is not valid JSON: %s",
		     status == json_tokener_continue ? "it ends early"
						     : json_tokener_error_desc(status));
	json_object_put(fragment);
}

struct error *ctf_json_parse(struct str text, struct ctf_schema *schema, bool *is_cut)
{
	CLEANUP(parser_deinit) struct parser parser = {.schema = schema};
	json_tokener *tokener = json_tokener_new_ex(LIMIT_NESTING * JSON_LEVELS_PER_TYPE);
	struct str rest = text, piece = text;
	uint64_t line = 1;

	if (!tokener)
		out_of_memory();
	while (!parser.failure[0] && str_split(&rest, CTF_RECORD_SEPARATOR[0], &piece))
		if (str_trim(piece).length)
			parse_fragment(&parser, tokener, piece);
	*is_cut = !rest.data && json_tokener_get_error(tokener) == json_tokener_continue;
	json_tokener_free(tokener);
	if (!parser.has_preamble)
		fail(&parser, "there is no preamble");
	if (!parser.failure[0])
		return NULL;
	for (const char *at = text.data; at < piece.data; at++)
		line += *at == '\n';
	return error_at_line(line, "%s", parser.failure);
}
