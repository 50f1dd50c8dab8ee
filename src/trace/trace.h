// An open trace: what its reader has learned about it, and its events in time order.
#pragma once

#include "base/arena.h"
#include "base/input.h"
#include "base/map.h"
#include "trace/anomaly.h"
#include "trace/event.h"
#include "trace/pid_namespace.h"

enum trace_scope { SCOPE_UNKNOWN, SCOPE_SYSTEM, SCOPE_TASKS };

// What the caller wants of a reader.
struct trace_request {
	// A reader that decodes may deliver other kinds as EV_OTHER, but still delivers every
	// event.
	kind_set kinds;
	bool fields; // `event_fields` will be called
	const char
		*fields_of; // otherwise, for the events of these names, separated by '|'; or NULL
	bool samples; // `event_sample` will be called
	bool type_counts; // without this, a type's `count` tells only whether it has events
	const char *formats_path; // --formats, or NULL
	struct offload *offload; // for a reader's threads to help with, or NULL
};

struct anomaly {
	int64_t count;
	struct str first; // where and how it first happened, or unknown
};

struct build_id {
	struct str path, bytes;
};

struct trace {
	const struct reader *reader;
	void *state; // the reader's
	struct ahead *ahead; // in place of `state`, if the reader has `keep`; see trace/ahead.h
	struct input *input; // borrowed
	struct trace_request request;
	struct arena arena; // for whatever lives as long as the trace

	// The reader sets what it knows, as soon as it knows it. These outlive its `state`, so
	// their texts, and those of the types, are in `arena`.
	const char *format; // the reader's name, unless it reads several formats
	bool omits_losses; // likewise
	enum trace_scope scope;
	struct str host, kernel, arch; // as uname spells them
	int64_t wall_offset_ns; // added to a time, gives the time since 1970; 0 if it is not told
	int64_t machine_cpus;
	const struct machine *machine; // what `record` stored, or NULL; see trace/machine.h
	ARRAY(bool) recorded_cpus; // by number, if some were left out; otherwise empty
	ARRAY(struct build_id) build_ids;
	struct map cgroup_paths; // a `struct str` for each id
	int32_t subject_pid; // the process that it was recorded for, or 0
	ARRAY(struct event_type *) types;
	struct anomaly anomalies[ANOMALY_KIND_COUNT];
	kind_set kinds_enabled; // switched on, even if none came; 0 if the format does not tell
	bool has_half_switches; // EV_SWITCH_IN and _OUT tell who runs; EV_SWITCH only adds detail
	bool is_broken; // parts are unreadable or overwritten, perhaps before a CPU's first event
	bool has_stacks; // some event has one; set before that event is delivered
	double progress; // 0 to 1; left negative, the input's position is used

	// Kept by `trace_next`, and complete after the last batch.
	int64_t events; // a format that holds totals adds each sample's count beyond one
	int64_t first_ns, last_ns; // or UNKNOWN
	kind_set kinds_seen;
	bool names_cpus; // some event has a CPU
	struct pid_namespace pid_namespace;
};

// What a batch borrows, while later ones are read.
struct kept {
	ARRAY(void *) blocks; // are freed with the batch
	size_t bytes; // in those, as far as a file can make that large
};

static inline void batch_clear(struct batch *batch)
{
	batch->events = batch->room;
	batch->count = 0;
	batch->upcoming = NULL;
	batch->is_regular = batch->is_last = false;
}

// A format. The folder src/readers/NAME exports it as `NAME_reader`, which registers it.
struct reader {
	const char *name; // as `info` reports it
	const char *description; // for the list of known formats
	bool omits_losses; // the format has no way to say that events were lost
	bool keeps_file_order; // it neither sorts nor merges, so leaves wild times to `trace_next`

	// How sure it is of this input, from 0 (not mine) to 100 (a magic number). `head` is the
	// start of a file, and empty for a folder.
	int (*probe)(const struct input *input, struct str head);

	// Sets `trace->state` first, since `close` is called even if this fails.
	struct error *(*open)(struct trace *trace);

	// Appends the next events to the empty batch, in time order as far as it can, and none at
	// the end. Damage is noted and skipped: an error means that nothing more can be trusted.
	struct error *(*next)(struct trace *trace, struct batch *batch);

	void (*close)(struct trace *trace);

	// Optional, and puts `next` on a thread of its own. Moves to `kept` whatever the last batch
	// borrows that a later `next` would reuse. Batches are given up in order. After `open`,
	// such a reader changes only the trace's types, anomalies, `machine_cpus`, `progress`,
	// `is_broken` and `has_stacks`; and its `event_ops` read nothing that `next` writes. Its
	// empty batch is the end only with `is_last`.
	void (*keep)(struct trace *trace, struct kept *kept);
};

// Most callers want `trace_open` in readers/readers.h, which chooses the reader.
struct error *trace_create(const struct reader *reader, struct input *input,
			   const struct trace_request *request, struct trace **out) MUST_USE;
void trace_destroy(struct trace *trace);
DEFINE_SCOPED(trace)

// For a caller that wants no more events: ends the reader's thread, which may be using the request.
void trace_abandon(struct trace *trace);

// Closes the reader, and keeps what it has learned. Events and their `ops` are no longer valid.
void trace_stop(struct trace *trace);

// The batch is empty at the end.
struct error *trace_next(struct trace *trace, struct batch *batch) MUST_USE;

static inline bool trace_has(const struct trace *trace, kind_set kinds)
{
	return (trace->kinds_seen & kinds) != 0;
}

static inline bool trace_records_cpu(const struct trace *trace, int32_t cpu)
{
	return !trace->recorded_cpus.count ||
	       ((size_t)cpu < trace->recorded_cpus.count && trace->recorded_cpus.items[cpu]);
}

// The worst verdict that its anomalies force, and the one that those of one kind do. They are final
// after `model_finish`. Commands find the verdict with its reasons and holes in `result->health`.
enum health_verdict trace_verdict(const struct trace *trace);
enum health_verdict trace_verdict_of(const struct trace *trace, enum anomaly_kind kind);

// Whether the trace says that events were lost, and how many: UNKNOWN if it does not or cannot say.
bool trace_has_losses(const struct trace *trace);
int64_t trace_lost_events(const struct trace *trace);

// For readers. The name is copied. There is an error past LIMIT_EVENT_TYPES.
struct error *trace_add_type(struct trace *trace, struct str name, enum event_kind kind,
			     struct event_type **out) MUST_USE;

// A type for the sideband events of one kind, with decoded arguments.
const struct event_type *trace_sideband_type(struct trace *trace, enum event_kind kind);

// Counts an anomaly. The first of each kind keeps its description: a place, then a detail.
void trace_note(struct trace *trace, enum anomaly_kind kind, int64_t count, const char *format, ...)
	PRINTF_LIKE(4, 5);

static inline void trace_count(struct trace *trace, enum anomaly_kind kind, int64_t count)
{
	accumulate(&trace->anomalies[kind].count, count);
}
