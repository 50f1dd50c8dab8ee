// The slow ways into a tracepoint's payload: every field, and the words for its values.
#include "readers/tracepoint/tracepoint.h"

// The bytes of a field in one payload, or unknown if they lie outside it.
static struct str field_bytes(const struct tracepoint *tp, const struct tracepoint_field *field,
			      const struct event *ev)
{
	struct str payload = {ev->args, ev->args_size};
	size_t start = field->offset, size = field->size;

	if (!payload.data || start + size > payload.length)
		return STR_UNKNOWN;
	if (field->layout == ARG_DATA_LOC || field->layout == ARG_REL_LOC) {
		uint32_t locator = load_u32(payload.data + start, tp->swap);

		start = (locator & 0xffff) + (field->layout == ARG_REL_LOC ? start + size : 0);
		size = locator >> 16;
	} else if (!size) {
		size = payload.length - start; // a trailing array has no declared size
	}
	return start > payload.length ? STR_UNKNOWN : str_head(str_skip(payload, start), size);
}

static void put_integer(const struct tracepoint *tp, const struct tracepoint_field *field,
			struct str name, const char *at, struct field_sink *sink)
{
	uint64_t bits = load_uint(at, field->item_size, tp->swap);

	if (field->is_signed)
		field_put_int(sink, name, sign_extend(bits, field->item_size * 8U));
	else
		field_put_bits(sink, name, field->is_address ? FIELD_HEX : FIELD_UINT, bits);
}

void tracepoint_fields(const struct tracepoint *tp, const struct event *ev, struct field_sink *sink)
{
	for (size_t i = 0; i < tp->field_count; i++) {
		const struct tracepoint_field *field = &tp->fields[i];

		if (field->is_common)
			continue;

		struct str bytes = field_bytes(tp, field, ev);

		if (!bytes.data) {
			field_put_mark(sink, field->name, FIELD_NULL);
		} else if (field->layout == ARG_INTEGER) {
			put_integer(tp, field, field->name, bytes.data, sink);
		} else if (field->is_text) {
			field_put_text(sink, field->name, str_in_field(bytes.data, bytes.length));
		} else {
			field_put_mark(sink, field->name, FIELD_LIST);
			for (size_t at = 0; at + field->item_size <= bytes.length;
			     at += field->item_size)
				put_integer(tp, field, STR_UNKNOWN, bytes.data + at, sink);
			field_put_mark(sink, STR_UNKNOWN, FIELD_END);
		}
	}
}

static bool guard_holds(const struct tracepoint *tp, const struct label_table *table,
			const struct event *ev)
{
	const struct tracepoint_field *field = tracepoint_find_field(tp, table->guard_field);
	struct str bytes =
		field && field->layout == ARG_INTEGER ? field_bytes(tp, field, ev) : STR_UNKNOWN;

	return bytes.data && load_uint(bytes.data, bytes.length, tp->swap) == table->guard_value;
}

struct str tracepoint_label(const struct tracepoint *tp, const struct event *ev, unsigned arg)
{
	const struct tracepoint_field *field = tp->arg_fields[arg];

	if (field && field->is_address && tp->strings)
		return address_table_at(tp->strings, (uint64_t)event_int(ev, arg));
	// In `guard ? first : second`, the second table applies when the first was passed over.
	for (const struct label_table *table = tp->labels; field && table; table = table->next)
		if (!table->is_flags && str_equal(table->field, field->name) &&
		    (!table->guard_field.data || guard_holds(tp, table, ev)))
			return label_table_find(table, (uint64_t)event_int(ev, arg));
	return STR_UNKNOWN;
}

struct arg tracepoint_locate(const struct tracepoint *tp, struct str name, size_t item)
{
	const struct tracepoint_field *field = tracepoint_find_field(tp, name);

	if (!field)
		return (struct arg){.layout = ARG_ABSENT};

	struct arg arg = {.offset = (uint16_t)field->offset,
			  .size = (uint16_t)field->size,
			  .layout = field->layout,
			  .is_signed = field->is_signed,
			  .swap = tp->swap};

	if (field->is_text)
		return arg;
	if ((field->layout != ARG_INTEGER && field->layout != ARG_CHARS) ||
	    (item + 1) * field->item_size > field->size)
		return (struct arg){.layout = ARG_ABSENT};
	arg.offset += (uint16_t)(item * field->item_size);
	arg.size = field->item_size;
	arg.layout = ARG_INTEGER;
	return arg_in_place(arg);
}
