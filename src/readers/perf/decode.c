// Samples, which are nearly all of a recording. sideband.c has the other records.
#include "readers/perf/decode.h"

#include <inttypes.h>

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
static struct error *create_plain_type(struct trace *trace, struct attr *attr)
{
	SCOPED_FREE char *fallback = attr_default_name(attr);
	struct str name = attr->name.data ? attr->name : str_from(fallback), system = STR_UNKNOWN;
	bool is_tracepoint = attr->type == ATTR_TRACEPOINT;

	if (is_tracepoint) {
		str_cut(name, ":", &system, &name);
		trace_note(trace, ANOMALY_MISSING_FORMAT, 1, "ID %" PRIu64, attr->config);
	}
	TRY(trace_add_type(trace, name, is_tracepoint ? EV_OTHER : EV_SAMPLE, &attr->event_type));
	attr->event_type->system = system;
	return NULL;
}

static struct error *create_type(struct header *header, struct attr *attr)
{
	struct trace *trace = header->trace;
	const struct format_text *format = attr->type == ATTR_TRACEPOINT
						   ? format_set_find(&header->formats, attr->config)
						   : NULL;
	struct tracepoint *tracepoint;

	if (format) {
		TRY(tracepoint_create(trace, format, attr->swap, long_size_of(trace), &tracepoint));
		attr->tracepoint = tracepoint;
		attr->event_type = tracepoint->type;
	} else {
		TRY(create_plain_type(trace, attr));
	}
	trace->has_stacks |= (attr->sample_type & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER)) != 0;
	attr->event_type->ops = &sample_ops;
	attr->event_type->reader_data = attr;
	ARRAY_EACH(other, header->attrs.all) {
		if (attr->event_type->kind != EV_SWITCH)
			break;
		trace->has_half_switches |=
			(*other)->has_switch_records && trace->scope == SCOPE_TASKS;
	}
	return NULL;
}

static struct str find_payload(const struct attr *attr, const uint8_t *record)
{
	static const char nothing[PAYLOAD_SLACK];
	struct cursor cur = sample_seek_raw(attr, record);
	struct str payload =
		cursor_str(&cur, attr->sample_type & SAMPLE_RAW ? cursor_u32(&cur) : 0);

	return payload.data ? payload : (struct str){nothing, 0};
}

static inline struct str payload_of(const struct attr *attr, const uint8_t *record, bool swap)
{
	enum { BEFORE_RAW = SAMPLE_READ | SAMPLE_CALLCHAIN };
	size_t start = attr->sample.size + 4U;
	// Within the slack even if the record ends here.
	size_t size = load_u32(record + attr->sample.size, swap);

	if (LIKELY((attr->sample_type & (BEFORE_RAW | SAMPLE_RAW)) == SAMPLE_RAW &&
		   (uint64_t)start + size <= load_u16(record + 6, swap)))
		return (struct str){(const char *)record + start, size};
	return find_payload(attr, record);
}

static inline __attribute__((always_inline)) void
decode_sample(struct trace *trace, const struct attr *attr, const struct ordered_record *ordered,
	      struct event *ev, bool swap)
{
	const struct record_layout *layout = &attr->sample;
	const uint8_t *record = ordered->bytes;

	ev->time_ns = ordered->entry->time_ns;
	ev->source = record;
	ev->flags = layout->time ? 0 : EVENT_UNTIMED;
	ev->pid = layout->tid ? (int32_t)load_u32(record + layout->tid, swap) : NO_ID;
	ev->tid = layout->tid ? (int32_t)load_u32(record + layout->tid + 4, swap) : NO_ID;
	ev->cpu = layout->cpu ? (int32_t)load_u32(record + layout->cpu, swap) : NO_ID;
	if (attr->tracepoint) {
		struct str payload = payload_of(attr, record, swap);

		tracepoint_fill(trace, attr->tracepoint, (const uint8_t *)payload.data,
				payload.length, ev);
		return;
	}
	ev->type = attr->event_type;
	ev->kind = (uint8_t)attr->event_type->kind;
	ev->args = record;
	ev->args_size = 0;
}

enum { PREFETCH_DISTANCE = 16 };

// Another thread read the record in, so it is in no cache of this one.
static inline void prefetch(const struct ordered_record *record)
{
	__builtin_prefetch(record->entry);
	__builtin_prefetch(record->bytes);
	__builtin_prefetch(record->bytes + 64);
}

// Inlined twice, so that the usual byte order costs no test.
static inline __attribute__((always_inline)) struct error *
decode_all(struct decoder *decoder, const struct ordered_record *records, size_t count,
	   struct batch *batch, bool swap)
{
	struct header *header = decoder->header;
	struct attr *const *attrs = header->attrs.all.items;

	for (const struct ordered_record *record = records; record < records + count; record++) {
		if (LIKELY(record + PREFETCH_DISTANCE < records + count))
			prefetch(record + PREFETCH_DISTANCE);
		if (UNLIKELY(record->entry->type != RECORD_SAMPLE)) {
			TRY(decode_sideband(decoder, record, batch));
			continue;
		}

		struct attr *attr = attrs[record->entry->attr];

		if (UNLIKELY(!attr->event_type))
			TRY(create_type(header, attr));
		decode_sample(header->trace, attr, record, &batch->events[batch->count++], swap);
	}
	return NULL;
}

struct error *decoder_run(struct decoder *decoder, const struct ordered_record *records,
			  size_t count, struct batch *batch)
{
	arena_reset(&decoder->args);
	return decoder->header->attrs.swap ? decode_all(decoder, records, count, batch, true)
					   : decode_all(decoder, records, count, batch, false);
}
