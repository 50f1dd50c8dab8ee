// A tracepoint's format, and then its own text as a payload of that format.
// seeds: tests/fixtures/formats/*
#include "readers/tracepoint/tracepoint.h"
#include "support/fuzz.h"

static void touch_field(struct field_sink *sink UNUSED, const struct field *field)
{
	if (field->form == FIELD_TEXT)
		str_hash(field->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(trace) struct trace *trace = NEW(struct trace);
	struct format_text format = {STR("fuzz"), {(const char *)data, size}};
	size_t payload_size = size % 251;
	SCOPED_FREE uint8_t *payload = xcalloc(payload_size + PAYLOAD_SLACK, 1);
	struct tracepoint *tracepoint;
	struct event ev = {0};
	SCOPED(error)
	struct error *err = tracepoint_create(trace, &format, size % 2, 8, &tracepoint);

	if (err)
		return 0;
	memcpy(payload, data + size - payload_size, payload_size);
	tracepoint_fill(trace, tracepoint, payload, payload_size, &ev);
	tracepoint_fields(tracepoint, &ev, &(struct field_sink){touch_field});
	for (unsigned arg = 0; ev.kind != EV_OTHER && arg < EVENT_MAX_ARGS; arg++) {
		str_hash(event_text(&ev, arg));
		str_hash(tracepoint_label(tracepoint, &ev, arg));
	}
	if (ev.kind == EV_SWITCH)
		event_leave_state(&ev);
	return 0;
}
