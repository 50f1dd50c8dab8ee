// Event classes, compiled on first use: their plan, their type in the trace, and which slots hold
// the vocabulary's arguments and the task.
#pragma once

#include "readers/ctf/framing.h"
#include "readers/ctf/plan.h"
#include "readers/ctf/tracer.h"

// What an event may say beside its arguments, in its contexts or in perf's leading fields.
enum ctf_extra {
	CTF_TID,
	CTF_PID,
	CTF_TASK_NAME,
	CTF_OWN_CPU,
	CTF_TRACE_FLAGS,
	CTF_ADDRESS,
	CTF_PERIOD,
	CTF_CHAIN,
	CTF_EXTRA_COUNT
};

// An event's `source`. All but the class is set only if fields are requested.
struct ctf_record {
	const struct ctf_event *event;
	const uint8_t *data; // the byte that holds `start`
	uint64_t start, end; // its contexts and payload, in bits
	const union arg_value *stream_slots;
	uint32_t stream_slot_count;
	struct str head; // the packet's header and context, if that has fields to list
};

struct ctf_event {
	struct ctf_run plan;
	struct event pattern; // what all its events have in common
	const char *failure; // why it cannot be decoded; then nothing else is set
	uint32_t slot_count; // the first are the arguments
	uint32_t slots_needed; // with those for a plain event's copies of its texts

	bool has_extras, lacks_args;
	bool keeps_record; // its fields will be asked for
	bool is_plain; // its plan is, and nothing is wrong with it
	uint16_t extras[CTF_EXTRA_COUNT]; // slots, or CTF_NO_SLOT
	struct ctf_repairs repairs;
	struct ctf_node *clock; // a field that moves the stream's clock on, or NULL

	const struct ctf_node *args[EVENT_MAX_ARGS]; // each may be NULL
	const struct ctf_node *scopes[CTF_SCOPE_COUNT];
	const struct str *shown_as[CTF_SCOPE_COUNT]; // each member's name, if fields are requested
	bool chain_is_big_endian;
	bool name_may_be_stale; // LTTng reads a user thread's name only once
	struct ctf_record bare_record;
};

// Classes of one name, kind and set of arguments share a type, whichever stream or trace they are
// in.
struct ctf_types {
	struct intern keys;
	ARRAY(struct event_type *) by_key;
	const struct event_type *lost, *name, *name_hint; // of the sideband
	bool have_task_names; // some class has CTF_TASK_NAME
};

void ctf_types_deinit(struct ctf_types *types);

// Compiles the class, unless that is done. One that is not valid is noted, and has a `failure`.
struct error *ctf_event_compile(struct ctf_event_class *event_class,
				const struct ctf_framing *framing, struct ctf_types *types,
				struct trace *trace, const struct ctf_event **out) MUST_USE;

extern const struct event_ops ctf_event_ops;
