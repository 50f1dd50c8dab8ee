#include "readers/perfetto/tracepoints.h"

#include <stdio.h>

#include "readers/common/wire.h"
#include "readers/perfetto/schema.h"

enum { GENERIC_NAME = 1, GENERIC_FIELD = 2, LONGEST_NAME = 256 };

void tracepoint_types_deinit(struct tracepoint_types *types)
{
	map_deinit(&types->by_number);
	intern_deinit(&types->generic_names);
	free(types->generic.items);
}

static struct str without_mark(struct str field)
{
	return str_skip(field, field.length && strchr("@#*", field.data[0]));
}

// The argument that a field of this name is, or NO_ARG.
static unsigned arg_named(const struct meaning *meaning, struct str name)
{
	for (unsigned arg = 0; arg < EVENT_MAX_ARGS; arg++) {
		struct str rest = str_from(meaning->args[arg].fields);

		for (struct str spelling; str_split(&rest, '|', &spelling);)
			if (str_equal(spelling, name))
				return arg;
	}
	return NO_ARG;
}

// A field of a generic event, as if it were numbered.
static struct wire_field generic_value(struct str field)
{
	enum { TEXT = 3, SIGNED = 4, UNSIGNED = 5 };

	return (struct wire_field){0, wire_int(field, SIGNED) | wire_int(field, UNSIGNED),
				   wire_bytes(field, TEXT)};
}

static struct str symbol_of(const struct tracepoint_type *tp, const struct record *record,
			    uint64_t number)
{
	return kernel_symbol_find(&tp->survey->sequences, (uint32_t)record->value, number);
}

static void put_field(const struct event *ev, struct field_sink *sink, struct str marked,
		      struct wire_field field)
{
	const struct record *record = ((const struct event_source *)ev->source)->record;
	struct str name = without_mark(marked);

	if (str_starts(marked, "@") && !field.bytes.data)
		field.bytes = symbol_of(ev->type->reader_data, record, field.value);
	if (field.bytes.data)
		field_put_text(sink, name, field.bytes);
	else if (str_starts(marked, "@") &&
		 field.value <= UINT16_MAX) // a number in a missing table
		field_put_mark(sink, name, FIELD_NULL);
	else if (name.length < marked.length)
		field_put_bits(sink, name, FIELD_HEX, field.value);
	else
		field_put_int(sink, name, (int64_t)field.value);
}

static void put_list(struct field_sink *sink, struct str name, struct str message, uint32_t number)
{
	struct wire_field field;

	field_put_mark(sink, name, FIELD_LIST);
	WIRE_EACH(field, message)
		if (field.number == number)
			field_put_bits(sink, STR_UNKNOWN, FIELD_UINT, field.value);
	field_put_mark(sink, STR_UNKNOWN, FIELD_END);
}

static void put_message(const struct event *ev, struct field_sink *sink, struct str message)
{
	const struct tracepoint_type *tp = ev->type->reader_data;
	struct wire_field field;
	bool has_list = false;

	WIRE_EACH(field, message) {
		struct str name =
			field.number < tp->field_count ? tp->fields[field.number] : STR("-");
		char numbered[24];

		if (tp->is_generic) {
			name = wire_bytes(field.bytes, GENERIC_NAME);
			if (field.number == GENERIC_FIELD && name.data)
				put_field(ev, sink, name, generic_value(field.bytes));
		} else if (str_is(name, "-")) {
			snprintf(numbered, sizeof(numbered), "field_%u", field.number);
			put_field(ev, sink, str_from(numbered), field);
		} else if (!str_starts(name, "*")) {
			put_field(ev, sink, name, field);
		} else if (!has_list) {
			put_list(sink, without_mark(name), message, field.number);
			has_list = true;
		}
	}
}

// The compact form has only what became arguments. They are shown in the kernel's order.
static void put_arguments(const struct event *ev, struct field_sink *sink)
{
	const struct tracepoint_type *tp = ev->type->reader_data;
	const struct event_source *source = ev->source;

	for (size_t number = 1; number < tp->field_count; number++) {
		unsigned arg = tp->arg_of[number];
		struct str name = tp->fields[number];

		if (arg == NO_ARG)
			continue;
		if (tp->meaning.args[arg].traits & ARG_IS_STATE)
			field_put_int(sink, name, source->raw_state);
		else if (tp->text_args >> arg & 1 && source->args[arg].text.data)
			field_put_text(sink, name, source->args[arg].text);
		else if (tp->text_args >> arg & 1 || source->args[arg].number == UNKNOWN ||
			 (tp->required_args >> arg & 1 && source->args[arg].number == NO_ID))
			field_put_mark(sink, name, FIELD_NULL);
		else
			field_put_int(sink, name, source->args[arg].number);
	}
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct record *record = ((const struct event_source *)ev->source)->record;

	if (record->form == RECORD_FTRACE)
		put_message(ev, sink, record_bytes(record));
	else
		put_arguments(ev, sink);
}

static const struct event_ops ops = {.fields = put_fields};

static void bind_fields(struct trace *trace, struct tracepoint_type *tp, struct str names)
{
	tp->field_count = 1;
	for (struct str rest = names; str_next_word(&rest).length;)
		tp->field_count++;
	tp->fields = arena_alloc(&trace->arena, tp->field_count * sizeof(*tp->fields));
	memset(tp->arg_of, NO_ARG, sizeof(tp->arg_of));
	for (size_t number = 1; number < tp->field_count; number++) {
		tp->fields[number] = str_next_word(&names);
		if (number < BOUND_FIELDS)
			tp->arg_of[number] =
				(uint8_t)arg_named(&tp->meaning, without_mark(tp->fields[number]));
	}
}

static struct error *create(const struct survey *survey, struct str name, const char *fields,
			    struct tracepoint_type **out)
{
	struct trace *trace = survey->trace;
	struct tracepoint_type *tp = *out = ARENA_NEW(&trace->arena, struct tracepoint_type);

	TRY(trace_add_type(trace, str_head(name, LONGEST_NAME), EV_OTHER, &tp->type));
	tp->survey = survey;
	tp->is_generic = !fields;
	tp->meaning = vocabulary_lookup(tp->type->name);
	for (unsigned arg = 0; arg < EVENT_MAX_ARGS; arg++) {
		unsigned traits = tp->meaning.args[arg].traits;

		tp->text_args |= (traits & ARG_IS_TEXT ? 1U : 0) << arg;
		tp->required_args |= (traits & ARG_IS_REQUIRED ? 1U : 0) << arg;
		if (!(traits & ARG_IS_TEXT))
			tp->absent[arg].number = UNKNOWN;
	}
	bind_fields(trace, tp, str_from(fields));
	event_type_use_decoded(tp->type);
	tp->type->kind = tp->meaning.kind;
	tp->type->subject = tp->meaning.subject;
	tp->type->ops = &ops;
	tp->type->reader_data = tp;
	return NULL;
}

static struct error *get_generic(struct tracepoint_types *types, struct str name,
				 const struct tracepoint_type **out)
{
	uint32_t id = intern_id(&types->generic_names, str_head(name, LONGEST_NAME));
	struct tracepoint_type **tp = &ARRAY_AT(types->generic, id);

	if (!*tp)
		TRY(create(types->survey, name, NULL, tp));
	*out = *tp;
	return NULL;
}

struct error *tracepoint_type_get(struct tracepoint_types *types, uint32_t number,
				  struct str message, const struct tracepoint_type **out)
{
	struct tracepoint_type *tp = map_get(&types->by_number, number);

	if (LIKELY(*out = tp))
		return NULL;
	if (number == FTRACE_GENERIC)
		return get_generic(types, wire_bytes(message, GENERIC_NAME), out);

	const struct event_schema *schema = event_schema_find(number);
	SCOPED_FREE char *numbered = xformat("ftrace_%u", number);

	schema = schema ? schema : map_get(&types->survey->descriptors, number);
	TRY(create(types->survey, str_from(schema ? schema->name : numbered),
		   schema ? schema->fields : "", &tp));
	map_put(&types->by_number, number, tp);
	*out = tp;
	return NULL;
}

bool tracepoint_decode(const struct tracepoint_type *tp, const struct record *record,
		       union arg_value *args)
{
	struct wire wire = wire_over(record_bytes(record));
	unsigned found = 0;

	memcpy(args, tp->absent, sizeof(tp->absent));
	for (struct wire_field field; wire_next(&wire, &field);) {
		unsigned arg = field.number < BOUND_FIELDS ? tp->arg_of[field.number] : NO_ARG;

		if (UNLIKELY(tp->is_generic) && field.number == GENERIC_FIELD) {
			arg = arg_named(&tp->meaning, wire_bytes(field.bytes, GENERIC_NAME));
			field = generic_value(field.bytes);
		}
		if (arg == NO_ARG)
			continue;
		if (tp->text_args >> arg & 1)
			args[arg].text = LIKELY(field.bytes.data)
						 ? field.bytes
						 : symbol_of(tp, record, field.value);
		else if (!field.bytes.data)
			args[arg].number = (int64_t)field.value;
		else
			continue;
		found |= 1U << arg;
	}
	return !wire.is_damaged && !(tp->required_args & ~found);
}
