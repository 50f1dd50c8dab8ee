// An event between the file and the batch: enough of it to put it in order.
#pragma once

#include "trace/trace.h"

enum record_form {
	RECORD_FTRACE, // `bytes` is the tracepoint's message, and `number` says which that is
	RECORD_SWITCH, // of the compact form: `bytes` is the next task's name; `value` the state
	RECORD_WAKING, // likewise; `value` is the target CPU
	RECORD_LOSS,
	RECORD_UNKNOWN, // in our export, the state of a CPU or a thread turns unknown; `value` is
			// the track
	RECORD_THREAD, // `bytes` is its name, and `value` its parent
	RECORD_BEGIN, // of a track event's slice: `bytes` is its name, and `value` the track
	RECORD_END,
	RECORD_SAMPLE, // `number` is its counter, and `value` its stack or -1
};

struct record {
	int64_t time_ns;
	const char *bytes; // may be NULL
	int64_t value; // RECORD_FTRACE: the generation of its kernel symbols
	uint32_t length;
	int32_t tid, cpu; // the compact form has the tid of the task that it is about
	int32_t number; // the compact form: that task's priority. RECORD_THREAD: the pid
	int32_t pid; // RECORD_SAMPLE
	uint8_t form;
	uint8_t flags; // enum event_flags
};

typedef ARRAY(struct record) record_list;

static inline struct str record_bytes(const struct record *record)
{
	return (struct str){record->bytes, record->length};
}

static inline int32_t id_from(uint64_t value)
{
	return value <= INT32_MAX ? (int32_t)value : NO_ID;
}

// A time on another clock, which is `offset_ns` behind the trace's.
static inline int64_t time_shifted(uint64_t time, int64_t offset_ns)
{
	int64_t shifted_ns = add_saturating(event_time(time), offset_ns);

	return event_time((uint64_t)MAX(shifted_ns, 0));
}
