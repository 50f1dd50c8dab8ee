// Deferred samples. sideband.c has the other records.
#include "readers/perf/decode.h"

#include <inttypes.h>

#include "readers/perf/block.h"
#include "readers/perf/sample.h"

void decoder_deinit(struct decoder *decoder)
{
	arena_deinit(&decoder->args);
	free(decoder->switching.items);
}

static unsigned long_size_of(const struct trace *trace)
{
	return !trace->arch.data || str_contains(trace->arch, "64") || str_is(trace->arch, "s390x")
		       ? 8
		       : 4;
}

// A tracepoint without its format is still counted, under the name that it has.
static struct error *create_plain_type(struct trace *trace, const struct attr *attr,
				       struct event_type **out)
{
	struct str name = attr_name(attr), system = STR_UNKNOWN;
	bool is_tracepoint = attr->type == ATTR_TRACEPOINT;

	if (is_tracepoint) {
		str_cut(name, ":", &system, &name);
		trace_note(trace, ANOMALY_MISSING_FORMAT, 1, "ID %" PRIu64, attr->config);
	}
	TRY(trace_add_type(trace, name, is_tracepoint ? EV_OTHER : EV_SAMPLE, out));
	(*out)->system = arena_copy(&trace->arena, system);
	return NULL;
}

static struct error *create_type(struct header *header, struct attr *attr)
{
	struct trace *trace = header->trace;
	const struct format_text *format = attr->type == ATTR_TRACEPOINT
						   ? format_set_find(&header->formats, attr->config)
						   : NULL;
	struct tracepoint *tracepoint;
	struct event_type *type;

	if (format) {
		TRY(tracepoint_create(trace, format, attr->swap, long_size_of(trace), &tracepoint));
		tracepoint->strings = &header->formats.strings;
		attr->tracepoint = tracepoint;
		attr->needed_size = tracepoint->needed_size;
		type = tracepoint->type;
	} else {
		TRY(create_plain_type(trace, attr, &type));
	}
	trace->has_stacks |= (attr->sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER)) ||
			     attr_embeds_sample(attr);
	type->ops = &sample_ops;
	type->reader_data = attr;
	attr->kind = (uint8_t)type->kind;
	attr->event_type = type;
	if (type->kind == EV_SWITCH && trace->scope == SCOPE_TASKS)
		ARRAY_EACH(other, header->attrs.all)
			trace->has_half_switches |= (*other)->has_switch_records;
	return NULL;
}

// It is the first of its type, or came soon after that, or has no time or too short a payload.
static struct error *decode_sample(struct header *header, struct event *ev)
{
	struct attr *attr = (struct attr *)ev->args; // the header's own

	if (!attr->event_type)
		TRY(create_type(header, attr));
	ev->type = attr->event_type;
	ev->kind = (uint8_t)ev->type->kind;
	if (attr_embeds_sample(attr))
		sample_read_embedded_task(attr, ev);
	if (attr->tracepoint) {
		struct str payload = sample_payload(attr, ev->source);

		tracepoint_fill(header->trace, attr->tracepoint, (const uint8_t *)payload.data,
				payload.length, ev);
	}
	if (ev->flags & DEFERRED_MUTE)
		ev->kind = EV_OTHER;
	ev->flags &= (uint8_t)~DEFERRED_MUTE;
	return NULL;
}

struct error *decoder_run(struct decoder *decoder, struct batch *batch)
{
	struct event *out = batch->events, *end = out + batch->count;

	arena_reset(&decoder->args);
	for (struct event *ev = batch->events; ev < end; ev++) {
		if (UNLIKELY(!ev->type) && ev->flags & EVENT_SIDEBAND) {
			struct event deferred = *ev;

			batch->count = (size_t)(out - batch->events);
			TRY(decode_sideband(decoder, &deferred, batch));
			out = batch->events + batch->count;
			continue;
		}
		if (UNLIKELY(!ev->type))
			TRY(decode_sample(decoder->header, ev));
		if (out != ev)
			*out = *ev;
		out++;
	}
	batch->count = (size_t)(out - batch->events);
	return NULL;
}
