#include "readers/tracedat/types.h"

#include "readers/tracedat/printk.h"

struct dat_type {
	struct dat_types *types;
	const struct tracepoint *tracepoint;
	bool names_code; // one of ftrace's own events, whose words are addresses in the kernel's
			 // code
	bool has_addresses;
	bool has_tables; // they were loaded for it; otherwise `next` may be loading them just now
	const struct tracepoint_field *format, *arguments; // of a trace_printk()
};

void dat_types_deinit(struct dat_types *types)
{
	free(types->by_id.items);
	address_table_deinit(&types->symbols);
	address_table_deinit(&types->strings);
	buffer_deinit(&types->message);
}

// Passes fields on, with the addresses that the file explains replaced by their text.
struct naming_sink {
	struct field_sink sink, *next;
	const struct dat_type *type;
	struct str message; // stands in for the packed arguments, which are the last field
	bool is_done;
};

static struct str address_text(const struct dat_type *type, uint64_t address)
{
	if (!type->has_tables)
		return STR_UNKNOWN;

	struct str text = address_table_at(&type->types->strings, address);
	const struct address_entry *symbol =
		type->names_code ? address_table_around(&type->types->symbols, address) : NULL;

	return text.data || !symbol ? text : symbol->text;
}

static void put_named(struct field_sink *sink, const struct field *field)
{
	struct naming_sink *naming = (struct naming_sink *)sink;
	struct str text =
		field->form == FIELD_HEX ? address_text(naming->type, field->bits) : STR_UNKNOWN;

	if (naming->is_done)
		return;
	if (naming->message.data && str_equal(field->name, naming->type->arguments->name)) {
		text = naming->message;
		naming->is_done = true;
	}
	if (text.data)
		field_put_text(naming->next, field->name, text);
	else
		naming->next->put(naming->next, field);
}

// Unknown if the file lacks the format, or the arguments do not fit it.
static struct str printk_message(const struct dat_type *type, const struct event *ev)
{
	struct dat_types *types = type->types;
	struct cursor cur = cursor_over(ev->args, ev->args_size, types->file->swap);

	cursor_skip(&cur, type->format->offset);

	struct str format =
		address_table_at(&types->strings, cursor_uint(&cur, type->format->size));

	if (!format.data || type->arguments->offset > ev->args_size)
		return STR_UNKNOWN;
	cur = cursor_over(cur.data + type->arguments->offset, cur.size - type->arguments->offset,
			  cur.swap);
	types->message.length = 0;
	return printk_format(&types->message, format, cur, types->file->long_size, &types->symbols)
		       ? buffer_view(&types->message)
		       : STR_UNKNOWN;
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct dat_type *type = ev->type->reader_data;
	const struct str *instance = ev->source;
	struct naming_sink naming = {
		.sink = {put_named},
		.next = sink,
		.type = type,
		.message = type->arguments && type->has_tables ? printk_message(type, ev)
							       : STR_UNKNOWN,
	};

	tracepoint_fields(type->tracepoint, ev, type->has_addresses ? &naming.sink : sink);
	if (instance->length)
		field_put_text(sink, STR("instance"), *instance);
}

static struct str find_label(const struct event *ev, unsigned arg)
{
	if (KIND(ev->kind) & FUNCTION_KINDS)
		return address_text(ev->type->reader_data, (uint64_t)event_int(ev, arg));
	return tracepoint_label(((const struct dat_type *)ev->type->reader_data)->tracepoint, ev,
				arg);
}

static struct arg locate_field(const struct event_type *type, struct str name, size_t item)
{
	return tracepoint_locate(((const struct dat_type *)type->reader_data)->tracepoint, name,
				 item);
}

static void study_fields(struct dat_type *type, struct tracepoint *tp)
{
	type->names_code = str_is(tp->type->system, "ftrace");
	for (struct tracepoint_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		bool is_stack = type->names_code && str_is(field->name, "caller");

		field->is_address |= is_stack || (type->names_code && str_is(field->name, "func"));
		type->has_addresses |= field->is_address;
		// The format promises eight frames, and the event has as many as there were.
		if (is_stack && field->layout == ARG_CHARS)
			field->size = 0;
	}

	const struct tracepoint_field *format = tracepoint_find_field(tp, STR("fmt"));

	if (type->names_code && format && format->layout == ARG_INTEGER) {
		type->format = format;
		type->arguments = tracepoint_find_field(tp, STR("buf"));
	}
}

static struct error *load_addresses(struct dat_types *types, const struct dat_type *type)
{
	if (!types->has_strings) {
		types->has_strings = true;
		TRY(dat_file_read_text(types->file, &types->file->strings, &types->strings.source));
		address_table_parse_strings(&types->strings);
	}
	if (!types->has_symbols && type->names_code) {
		types->has_symbols = true;
		TRY(dat_file_read_text(types->file, &types->file->symbols, &types->symbols.source));
		address_table_parse_symbols(&types->symbols);
	}
	return NULL;
}

struct error *dat_types_add(struct dat_types *types, uint16_t id)
{
	static const struct event_ops ops = {
		.fields = put_fields, .label = find_label, .locate = locate_field};
	struct dat_file *file = types->file;
	struct trace *trace = file->trace;
	const struct format_text *format = format_set_find(&file->formats, id);
	struct dat_type *type = ARENA_NEW(&trace->arena, struct dat_type);
	struct format_text nameless = {0};
	struct tracepoint *tp;

	if (!format) {
		nameless.text = arena_format(&trace->arena, "name: tracepoint-%u", id);
		trace_note(trace, ANOMALY_MISSING_FORMAT, 1,
			   "tracepoint %u; --formats can supply it", id);
	}
	TRY(tracepoint_create(trace, format ? format : &nameless, file->swap, file->long_size,
			      &tp));
	type->types = types;
	type->tracepoint = tp;
	study_fields(type, tp);
	tp->type->ops = &ops;
	tp->type->reader_data = type;
	ARRAY_AT(types->by_id, id) = tp;
	type->has_tables = (trace->request.fields && type->has_addresses) ||
			   tp->type->kind == EV_SUSPEND ||
			   KIND(tp->type->kind) & FUNCTION_KINDS & trace->request.kinds;
	if (!type->has_tables)
		return NULL;
	tp->strings = &types->strings;
	return load_addresses(types, type);
}
