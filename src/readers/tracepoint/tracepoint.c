#include "readers/tracepoint/tracepoint.h"

#include "base/limits.h"
#include "base/units.h"
#include "readers/common/vocabulary.h"
#include "trace/usual_args.h"

static bool attribute(struct str line, const char *label, uint32_t *out)
{
	struct str text;
	uint64_t value;

	if (!str_cut(line, label, NULL, &text) || !str_cut(text, ";", &text, NULL) ||
	    !str_to_uint(str_trim(text), &value) || value > UINT16_MAX)
		return false;
	*out = (uint32_t)value;
	return true;
}

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

// The size of an array's items, where the format gives no count to divide by.
static uint8_t size_of_type(struct str type, unsigned long_size)
{
	if (str_contains(type, "64") || str_contains(type, "long long"))
		return 8;
	if (str_contains(type, "long") || str_contains(type, "*"))
		return (uint8_t)long_size;
	if (str_contains(type, "16") || str_contains(type, "short"))
		return 2;
	if (str_contains(type, "8"))
		return 1;
	return str_contains(type, "32") || str_contains(type, "int") ? 4 : 1;
}

// A declaration is like "pid_t pid", "char comm[16]" or "__data_loc char[] name".
static void parse_declaration(struct str text, unsigned long_size, struct tracepoint_field *field)
{
	struct str bound = STR_UNKNOWN;
	uint64_t count = 0;

	if (str_ends(text, "]"))
		str_cut(str_head(text, text.length - 1), "[", &text, &bound);
	text = str_trim(text);

	size_t name_at = text.length;

	while (name_at && is_word(text.data[name_at - 1]))
		name_at--;

	struct str type = str_head(text, name_at);
	bool dynamic = field->size == 4 && str_contains(type, "_loc ");

	field->name = str_skip(text, name_at);
	field->is_common = str_starts(field->name, "common_");
	field->is_address = str_contains(type, "*") || str_ends(field->name, "ip") ||
			    str_ends(field->name, "addr") || str_ends(field->name, "address");
	if (!dynamic && !bound.data && is_integer_size(field->size)) {
		field->layout = ARG_INTEGER;
		field->item_size = (uint8_t)field->size;
		return;
	}
	field->layout = !dynamic                      ? ARG_CHARS
			: str_contains(type, "__rel") ? ARG_REL_LOC
						      : ARG_DATA_LOC;
	field->is_text = str_contains(type, "char") && !str_contains(type, "unsigned") &&
			 !str_contains(type, "*");
	field->item_size = size_of_type(type, long_size);
	if (str_to_uint(bound, &count) && count && is_integer_size(field->size / count))
		field->item_size = (uint8_t)(field->size / count);
}

static bool parse_field(struct str line, unsigned long_size, struct tracepoint_field *field)
{
	struct str declaration;
	uint32_t is_signed = 0;

	if (!str_cut(line, ":", NULL, &line) || !str_cut(line, ";", &declaration, &line) ||
	    !attribute(line, "offset:", &field->offset) || !attribute(line, "size:", &field->size))
		return false;
	attribute(line, "signed:", &is_signed);
	field->is_signed = is_signed != 0;
	parse_declaration(str_trim(declaration), long_size, field);
	return field->name.length > 0;
}

static void parse_fields(struct trace *trace, struct tracepoint *tp, struct str text,
			 unsigned long_size)
{
	ARRAY(struct tracepoint_field) fields = {0};

	for (struct str line; str_split(&text, '\n', &line);) {
		struct tracepoint_field field = {0};

		line = str_trim(line);
		if (!str_starts(line, "field"))
			continue;
		if (fields.count < LIMIT_FIELDS && parse_field(line, long_size, &field))
			ARRAY_PUSH(fields, field);
		else
			trace_note(trace, ANOMALY_BAD_METADATA, 1, "the format of %.*s: '%.*s'",
				   STR_ARGS(tp->type->name), STR_ARGS(line));
	}
	tp->field_count = fields.count;
	tp->fields = arena_alloc(&trace->arena, fields.count * sizeof(*tp->fields));
	if (fields.count)
		memcpy(tp->fields, fields.items, fields.count * sizeof(*tp->fields));
	free(fields.items);
}

const struct tracepoint_field *tracepoint_find_field(const struct tracepoint *tp, struct str name)
{
	for (size_t i = 0; i < tp->field_count; i++)
		if (str_equal(tp->fields[i].name, name))
			return &tp->fields[i];
	return NULL;
}

static const struct tracepoint_field *find_spelling(const struct tracepoint *tp,
						    const struct arg_spelling *spelling)
{
	struct str rest = str_from(spelling->fields);

	for (struct str name; str_split(&rest, '|', &name);) {
		const struct tracepoint_field *field = tracepoint_find_field(tp, name);

		if (field && (spelling->traits & ARG_IS_TEXT ? field->is_text
							     : field->layout == ARG_INTEGER))
			return field;
	}
	return NULL;
}

static void bind_vocabulary(struct trace *trace, struct tracepoint *tp)
{
	struct event_type *type = tp->type;
	struct meaning meaning = vocabulary_lookup(type->name);

	for (size_t i = 0; i < EVENT_MAX_ARGS; i++) {
		const struct tracepoint_field *field = find_spelling(tp, &meaning.args[i]);

		if (!field && meaning.args[i].traits & ARG_IS_REQUIRED) {
			trace_note(trace, ANOMALY_BAD_METADATA, 1,
				   "the format of %.*s has no field %s", STR_ARGS(type->name),
				   meaning.args[i].fields);
			tp->needed_size = 0;
			return;
		}
		if (!field)
			continue;
		tp->arg_fields[i] = field;
		tp->needed_size = MAX(tp->needed_size, field->offset + field->size);
		type->args[i] =
			arg_in_place((struct arg){(uint16_t)field->offset, (uint16_t)field->size,
						  field->layout, field->is_signed, tp->swap});
	}
	type->kind = meaning.kind;
	type->subject = meaning.subject;
	type->has_usual_args = type_has_usual_args(type);
}

static void bind_leave_table(struct trace *trace, struct tracepoint *tp)
{
	const struct label_table *table = tp->labels;

	while (table && !(table->is_flags && str_is(table->field, "prev_state")))
		table = table->next;
	if (tp->type->kind != EV_SWITCH)
		return;

	struct leave_table *states = ARENA_NEW(&trace->arena, struct leave_table);

	for (size_t i = 0; table && i < table->count; i++)
		if (table->labels[i].word.length)
			leave_table_add(states, table->labels[i].value,
					table->labels[i].word.data[0]);
	// Some kernels print their entries as unexpanded macros, which leaves no usable table.
	if (!states->blocked)
		*states = leave_table_of_old_kernel(trace->kernel);
	if (states->blocked)
		tp->type->leave_table = states;
}

struct error *tracepoint_create(struct trace *trace, const struct format_text *format, bool swap,
				unsigned long_size, struct tracepoint **out)
{
	struct tracepoint *tp = ARENA_NEW(&trace->arena, struct tracepoint);
	struct str fields = format->text, print_format = STR_UNKNOWN;

	TRY(trace_add_type(trace, format_header_value(fields, "name:"), EV_OTHER, &tp->type));
	tp->type->system = arena_copy(&trace->arena, format->system);
	tp->swap = swap;
	str_cut(fields, "\nprint fmt:", &fields, &print_format);
	parse_fields(trace, tp, fields, long_size);
	bind_vocabulary(trace, tp);
	if (tp->type->kind != EV_OTHER)
		tp->labels = label_tables_parse(&trace->arena, print_format);
	bind_leave_table(trace, tp);
	*out = tp;
	return NULL;
}

void tracepoint_note_short_payload(struct trace *trace, const struct event *ev)
{
	trace_note(trace, ANOMALY_BAD_PAYLOAD, 1, "%.*s at %s s is shorter than its format says",
		   STR_ARGS(ev->type->name), format_time(ev->time_ns).text);
}
