// Events, their types, and the two ways to read one: by the vocabulary's arguments, which is fast,
// or field by field as the trace spells them, which is complete.
#pragma once

#include "base/cursor.h"
#include "base/memory.h"
#include "base/number.h"
#include "trace/kinds.h"
#include "trace/leave.h"

// An unknown tid, pid or CPU.
enum { NO_ID = -1 };

// `event_time` keeps times between 0 and this, so the difference of two never overflows.
#define LATEST_TIME_NS (INT64_MAX - 1)

enum event_flags {
	EVENT_SIDEBAND = 1, // bookkeeping that the format's own tool does not count or list
	EVENT_UNTIMED = 2, // the trace gives it no time; `time_ns` only keeps its place
	EVENT_HARDIRQ = 4, // written in a hard interrupt or an NMI
	EVENT_SOFTIRQ = 8,
};

// Valid until the reader's next batch, like everything that it points to.
struct event {
	int64_t time_ns; // 0 to LATEST_TIME_NS; in CTF without switches, perhaps shifted below 0
	const struct event_type *type;
	const void *args; // where `type->args` are found
	const void *source; // the reader's own: what its `event_ops` need
	int32_t pid, tid; // the task in whose context it was written
	int32_t cpu; // below LIMIT_CPUS
	uint16_t args_size; // of a payload in place; bounds its dynamic strings
	uint8_t kind; // the type's, or EV_OTHER if this event's arguments could not be read
	uint8_t flags;
};

enum { COMM_BYTES = 16 };

enum arg_layout {
	ARG_ABSENT,
	ARG_INTEGER, // `size` bytes in place
	ARG_CHARS, // a NUL-padded array in place
	ARG_DATA_LOC, // a tracepoint's dynamic string
	ARG_REL_LOC,

	// The common cases, which `arg_in_place` chooses. Integers are in this machine's byte
	// order.
	ARG_COMM, // ARG_CHARS of COMM_BYTES
	ARG_INT32,
	ARG_UINT32,
	ARG_INT64,

	ARG_DECODED, // a `union arg_value`
};

// Where one argument is, worked out once for each event type.
struct arg {
	uint16_t offset, size;
	uint8_t layout;
	bool is_signed, swap;
};

// Describes an argument in a payload, in the way that is quickest to read.
struct arg arg_in_place(struct arg arg);

// A reader that decodes its events points `args` at an array of these, indexed by argument. It sets
// every argument of the kind, to UNKNOWN or STR_UNKNOWN where need be; a state is a `leave_state`.
union arg_value {
	int64_t number;
	struct str text;
};

enum field_form {
	FIELD_INT,
	FIELD_UINT,
	FIELD_HEX, // unsigned, and best shown in hexadecimal
	FIELD_REAL,
	FIELD_BOOL,
	FIELD_NULL,
	FIELD_TEXT,
	FIELD_LIST, // unnamed items follow, up to the matching FIELD_END
	FIELD_RECORD, // named items follow, likewise
	FIELD_END,
};

struct field {
	struct str name; // unknown for a list's items and for FIELD_END
	enum field_form form;
	union {
		int64_t number; // FIELD_INT, FIELD_BOOL
		uint64_t bits; // FIELD_UINT, FIELD_HEX
		double real;
		struct str text;
	};
};

// Receives fields in order. A field is valid during the call only.
struct field_sink {
	void (*put)(struct field_sink *sink, const struct field *field);
};

struct sample;

// The slow paths into an event. Each may be NULL.
struct event_ops {
	void (*fields)(const struct event *ev, struct field_sink *sink);

	// See trace/sample.h. False if the event has neither an address nor a stack.
	bool (*sample)(const struct event *ev, struct sample *out);

	// The word that the trace's own tables give to an argument's value, or unknown. It lives as
	// long as the trace.
	struct str (*label)(const struct event *ev, unsigned arg);

	// The id of the cgroup of the event's own task, or 0. `trace->cgroup_paths` explains it.
	uint64_t (*cgroup)(const struct event *ev);

	// Where a field, or an item of an array, lies in the payloads of a type that are read in
	// place. Its layout is ARG_ABSENT if there is none.
	struct arg (*locate)(const struct event_type *type, struct str name, size_t item);
};

// Lives as long as its trace, which creates it.
struct event_type {
	struct arg args[EVENT_MAX_ARGS];
	bool has_usual_args; // see trace/usual_args.h
	int64_t count; // events so far, sideband aside; see `type_counts` of a request
	uint32_t id; // dense, from 0
	enum event_kind kind;
	struct str name; // as shown: "sched_switch", "cpu-clock", "lttng_ust_libc:malloc"
	struct str system; // a kernel tracepoint's subsystem, where the trace tells it
	struct str subject; // what its name says it is about: the syscall or the vector
	const struct leave_table *leave_table; // for a raw `prev_state`, if there is one
	const struct event_ops *ops;
	void *reader_data;
};

// Declares that this type's events carry an array of `union arg_value`.
void event_type_use_decoded(struct event_type *type);

// Whether a user's word names this type: "sched_switch" or "sched:sched_switch".
bool event_type_is_named(const struct event_type *type, struct str word);

static inline int64_t event_time(uint64_t ns)
{
	return ns > LATEST_TIME_NS ? LATEST_TIME_NS : (int64_t)ns;
}

// Whether the event shows that its CPU was being watched at that time. Of the sideband, only switch
// records do, since a recording may have nothing else.
static inline bool event_marks_time(const struct event *ev)
{
	return !(ev->flags & EVENT_UNTIMED) &&
	       (!(ev->flags & EVENT_SIDEBAND) || KIND(ev->kind) & SWITCH_KINDS);
}

int64_t arg_read_rare(const struct arg *arg, const void *at) RARE;

// False if no event of its type has that argument.
static inline bool event_has(const struct event *ev, unsigned index)
{
	return ev->type->args[index].layout != ARG_ABSENT;
}

// Each place that asks nearly always meets the same layout, so the tests cost little. With a
// constant `arg` there are none; see trace/usual_args.h.
static ALWAYS_INLINE int64_t arg_int(const struct arg *arg, const struct event *ev)
{
	const char *at = (const char *)ev->args + arg->offset;

	if (arg->layout == ARG_INT32)
		return (int32_t)load_u32(at, false);
	if (arg->layout >= ARG_INT64)
		return (int64_t)load_u64(at, false);
	if (arg->layout == ARG_UINT32)
		return load_u32(at, false);
	return arg->layout == ARG_ABSENT ? UNKNOWN : arg_read_rare(arg, at);
}

static ALWAYS_INLINE int32_t arg_id(const struct arg *arg, const struct event *ev)
{
	if (LIKELY(arg->layout == ARG_INT32)) {
		int32_t id = (int32_t)load_u32((const char *)ev->args + arg->offset, false);

		return MAX(id, NO_ID);
	}

	int64_t value = arg_int(arg, ev);

	return (uint64_t)value <= INT32_MAX ? (int32_t)value : NO_ID;
}

// An integer argument, or UNKNOWN.
static inline int64_t event_int(const struct event *ev, unsigned index)
{
	return arg_int(&ev->type->args[index], ev);
}

// An argument that is a tid, a pid or a CPU number; NO_ID if it is absent or cannot be one.
static inline int32_t event_id(const struct event *ev, unsigned index)
{
	return arg_id(&ev->type->args[index], ev);
}

// A text argument, or unknown.
struct str event_text(const struct event *ev, unsigned index);

static ALWAYS_INLINE enum leave_state arg_leave_state(const struct arg *arg, const struct event *ev)
{
	int64_t state = arg_int(arg, ev);

	if (state == UNKNOWN)
		return LEAVE_UNKNOWN;
	if (ev->type->leave_table)
		return leave_from_table(ev->type->leave_table, (uint64_t)state);
	return arg->layout == ARG_DECODED ? (enum leave_state)state
					  : leave_from_integer((uint64_t)state);
}

static inline enum leave_state event_leave_state(const struct event *ev)
{
	return arg_leave_state(&ev->type->args[SWITCH_PREV_STATE], ev);
}

static inline void event_fields(const struct event *ev, struct field_sink *sink)
{
	if (ev->type->ops && ev->type->ops->fields)
		ev->type->ops->fields(ev, sink);
}

static inline struct str event_label(const struct event *ev, unsigned index)
{
	return ev->type->ops && ev->type->ops->label ? ev->type->ops->label(ev, index)
						     : STR_UNKNOWN;
}

static inline void field_put_int(struct field_sink *sink, struct str name, int64_t value)
{
	sink->put(sink, &(struct field){.name = name, .form = FIELD_INT, .number = value});
}

static inline void field_put_bits(struct field_sink *sink, struct str name, enum field_form form,
				  uint64_t bits)
{
	sink->put(sink, &(struct field){.name = name, .form = form, .bits = bits});
}

static inline void field_put_text(struct field_sink *sink, struct str name, struct str text)
{
	sink->put(sink, &(struct field){.name = name, .form = FIELD_TEXT, .text = text});
}

// FIELD_NULL, FIELD_LIST, FIELD_RECORD or FIELD_END.
static inline void field_put_mark(struct field_sink *sink, struct str name, enum field_form form)
{
	sink->put(sink, &(struct field){.name = name, .form = form});
}

enum { BATCH_EVENTS = 1024 };

struct batch {
	struct event *events; // `room`, unless the reader points it at any number of its own
	size_t count;

	// Where the next batch will be, if that is in another core's cache: a hint for
	// prefetching, never to be read. NULL for none.
	const struct event *upcoming;

	// A reader may promise that these are timed, in order, not sideband, and of types that
	// earlier batches had. They are then quicker to count. `trace_next` finds it out for the
	// others.
	bool is_regular;

	bool is_last; // a hint, from a reader that knows

	struct event room[BATCH_EVENTS];
};
