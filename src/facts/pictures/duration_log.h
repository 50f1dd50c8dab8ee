// Every stretch of time that a picture shows, in the order in which they end.
//
// A picture's axis, its tasks and its stalls are known only after the last event. So the durations
// wait in temporary files, at about twelve bytes each, and the trace is not read again for them.
#pragma once

#include "facts/facts.h"
#include "model/pairs.h"

enum duration_kind {
	DURATION_RUN, // a slice with both ends in the trace
	DURATION_WAIT,
	DURATION_SLEEP, // asleep or blocked
	DURATION_GUEST, // from a KVM entry to the next exit
	DURATION_HOST, // of an exit: without halts and waits, where the trace tells those
	MEASURED_DURATIONS, // heat maps count the kinds above

	DURATION_CUT_RUN = MEASURED_DURATIONS, // a slice that lacks an end
	DURATION_UNWATCHED, // it is unknown what a CPU ran
	DURATION_CALL, // a syscall or a marker

	// Only within the log, which gives them out as DURATION_SLEEP.
	DURATION_REPORTED_SLEEP, // the kernel's account
	DURATION_FIRST_SLEEP, // the same, with the tid of a task that has no index yet
};

struct duration {
	int64_t start_ns, end_ns;
	int64_t ns; // the time between those, or for DURATION_HOST a part of it
	const struct pair_name *name; // of an exit or a call; otherwise NULL
	uint32_t task_index; // 0 for DURATION_UNWATCHED
	int32_t cpu; // or NO_ID
	enum duration_kind kind;
};

static inline bool duration_is_run(const struct duration *duration)
{
	return duration->kind == DURATION_RUN || duration->kind == DURATION_CUT_RUN;
}

// The events that give durations without any task's state being known.
static inline kind_set duration_kinds(void)
{
	return KIND(EV_STAT_SLEEP) | KIND(EV_STAT_IOWAIT) | pair_event_kinds(PAIR_KIND(PAIR_KVM));
}

struct duration_log;

// It keeps those that touch the filter's window.
struct duration_log *duration_log_of(struct facts *facts);

const struct pair_names *duration_log_call_names(const struct duration_log *log);

// Whether the task enters or leaves a guest in the window.
bool duration_log_has_vcpu(const struct duration_log *log, const struct task *task);

enum { DURATIONS_AT_ONCE = 256 };

// After the last event: gives `take` all the durations, up to so many at a time. It
// changes nothing but the log, so another thread may call it.
struct error *duration_log_read(struct duration_log *log,
				void (*take)(void *self, const struct duration *first,
					     const struct duration *end),
				void *self) MUST_USE;
