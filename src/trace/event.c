#include "trace/event.h"

#include "trace/sample.h"

const struct sample blank_sample = {.count = 1, .period = UNKNOWN};

void event_type_use_decoded(struct event_type *type)
{
	for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
		type->args[i] = (struct arg){.offset = (uint16_t)(i * sizeof(union arg_value)),
					     .layout = ARG_DECODED};
}

struct arg arg_in_place(struct arg arg)
{
	if (arg.layout == ARG_INTEGER && !arg.swap && arg.size >= 4)
		arg.layout = arg.size == 8 ? ARG_INT64 : arg.is_signed ? ARG_INT32 : ARG_UINT32;
	if (arg.layout == ARG_CHARS && arg.size == COMM_BYTES)
		arg.layout = ARG_COMM;
	return arg;
}

int64_t arg_read_rare(const struct arg *arg, const void *at)
{
	if (arg->layout != ARG_INTEGER)
		return UNKNOWN;

	uint64_t bits = load_uint(at, arg->size, arg->swap);

	return arg->is_signed ? sign_extend(bits, 8U * arg->size) : (int64_t)bits;
}

bool event_type_is_named(const struct event_type *type, struct str word)
{
	struct str system, name;

	if (str_equal(word, type->name))
		return true;
	// Most formats do not record the subsystem, and then any will do.
	return str_cut(word, ":", &system, &name) && str_equal(name, type->name) &&
	       (!type->system.data || str_equal(system, type->system));
}

struct str event_text(const struct event *ev, unsigned index)
{
	const struct arg *arg = &ev->type->args[index];
	const char *payload = ev->args;

	if (arg->layout == ARG_DECODED)
		return ((const union arg_value *)ev->args)[index].text;
	// An array without a size, such as a marker's text, takes the rest of the payload.
	if (arg->layout == ARG_CHARS || arg->layout == ARG_COMM)
		return str_in_field(payload + arg->offset,
				    arg->size ? arg->size
					      : (size_t)MAX(ev->args_size - arg->offset, 0));
	if (arg->layout != ARG_DATA_LOC && arg->layout != ARG_REL_LOC)
		return STR_UNKNOWN;

	uint32_t locator = load_u32(payload + arg->offset, arg->swap);
	size_t start = (locator & 0xffff) + (arg->layout == ARG_REL_LOC ? arg->offset + 4U : 0);

	if (start > ev->args_size)
		return STR_UNKNOWN;
	return str_in_field(payload + start, MIN(locator >> 16, ev->args_size - start));
}
