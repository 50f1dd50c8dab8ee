// From a sample to its event, and to the parts that follow those of fixed size.
#pragma once

#include "readers/perf/attrs.h"

// For the types of samples. An event's `source` is its record, and its type's `reader_data` the
// attr.
extern const struct event_ops sample_ops;

// For the type of deferred call chains, whose events have the attr as their `args`.
extern const struct event_ops deferred_chain_ops;

// Since Linux 6.16, `perf record --off-cpu` puts the task, period and stack in the raw data.
static inline bool attr_embeds_sample(const struct attr *attr)
{
	return attr->is_bpf_output && attr->sample_type & SAMPLE_RAW && attr->name.data &&
	       str_starts(attr->name, "offcpu-time");
}

void sample_read_embedded_task(const struct attr *attr, struct event *ev);

// A tracepoint's payload, which is empty if the sample lacks it. PAYLOAD_SLACK bytes follow it.
struct str sample_payload(const struct attr *attr, const uint8_t *record);

// Fills in what the parts of fixed size tell. A sample without a time gets `last_ns`.
static ALWAYS_INLINE void sample_read_fixed(const struct attr *attr, const uint8_t *record,
					    int64_t last_ns, struct event *ev, bool swap)
{
	const struct record_layout layout = attr->sample;

	ev->source = record;
	ev->time_ns =
		LIKELY(layout.time) ? event_time(load_u64(record + layout.time, swap)) : last_ns;
	ev->flags = LIKELY(layout.time) ? 0 : EVENT_UNTIMED;
	ev->pid = LIKELY(layout.tid) ? (int32_t)load_u32(record + layout.tid, swap) : NO_ID;
	ev->tid = LIKELY(layout.tid) ? (int32_t)load_u32(record + layout.tid + 4, swap) : NO_ID;
	ev->cpu = LIKELY(layout.cpu) ? (int32_t)load_u32(record + layout.cpu, swap) : NO_ID;
}

// Completes the event of a sample that has `size` bytes, or defers it; see block.h.
static ALWAYS_INLINE void sample_to_event(const struct attr *attr, const uint8_t *record,
					  size_t size, int64_t last_ns, struct event *ev, bool swap)
{
	const struct event_type *type =
		atomic_load_explicit(&attr->event_type, memory_order_acquire);

	sample_read_fixed(attr, record, last_ns, ev, swap);
	if (UNLIKELY(!attr->sample.time))
		type = NULL;
	if (UNLIKELY(attr->is_bpf_output)) {
		// perf appends its totals of time off the CPU, stamped in the clock's last seconds.
		if (ev->time_ns == LATEST_TIME_NS) {
			ev->time_ns = last_ns;
			ev->flags = EVENT_UNTIMED;
		}
		type = NULL;
	}
	if (LIKELY(type && attr->tracepoint)) {
		// The size is within the slack even if the record ends before it.
		struct str payload = {(const char *)record + attr->sample.size + 4,
				      load_u32(record + attr->sample.size, swap)};

		if (UNLIKELY(!attr->raw_is_next ||
			     (uint64_t)attr->sample.size + 4 + payload.length > size))
			payload = sample_payload(attr, record);
		if (LIKELY(payload.length >= attr->needed_size)) {
			tracepoint_attach((const uint8_t *)payload.data, payload.length, ev);
			ev->type = type;
			ev->kind = attr->kind;
			return;
		}
		type = NULL;
	}
	ev->type = type;
	ev->args = attr;
	ev->args_size = 0;
	ev->kind = type ? attr->kind : (uint8_t)EV_OTHER;
}
