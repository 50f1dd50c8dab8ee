// Stretches of work: a task's time from one sleep that is no delay to the next. For a server that
// is a request, and for a periodic task an activation.
//
//	|timer|wait|run|lock|wait|run|input|wait|run|peer|
//	      [---------------------]      [-------]
#pragma once

#include "causes/common/resolver.h"

// The time that one cause and culprit took.
struct work_part {
	const struct task *culprit;
	int64_t ns;
	uint8_t cause;
};

enum { WORK_PARTS = 3 };

// A syscall in which a task waits for work, and which returned at once.
struct prompt_call {
	int64_t at_ns;
	int64_t due_ns; // the past time that it was to sleep until, or UNKNOWN
	const struct pair_name *name;
};

struct work {
	const struct task *task;
	int64_t start_ns, end_ns;
	int64_t first_run_ns; // UNKNOWN if it was cut before that
	int64_t run_ns;
	int64_t prio;
	int32_t cpu; // where it last ran
	struct work_part delays[WORK_PARTS]; // some of the largest, in no order
	bool is_cut; // the trace, a gap in it or the task's life ended it, and no sleep
	bool ends_life;
	bool hides_latency; // the trace lacks its switch-in, or the moment when it could first run

	// The sleep before it. If the trace shows none, it starts at the task's first run.
	uint8_t woken_by; // its cause, or CAUSE_UNKNOWN
	const struct task *peer; // the culprit of that cause, or NULL
	bool is_inferred; // that cause
	bool was_relative; // it is known to have been for a length of time, and not until a time
	const struct pair_name *call; // its syscall, or NULL
	unsigned call_traits;
	int64_t sleep_ns;
	int64_t due_ns; // of the timer that ended it, or UNKNOWN
	// A thread of its process that worked meanwhile, and then woke it or its waker.
	const struct task *busy_sibling;

	// Its calls of that syscall, or of the one in which a timer last woke it, that did not
	// sleep.
	ARRAY(struct prompt_call) prompt_calls;

	// The collector's own, which outlast a stretch.
	const struct pair_name *timer_call;
	int64_t deadline_sleeps, yields; // under SCHED_DEADLINE
	bool calls_yield;
	int64_t *process_run_ns; // of all its threads; NULL in a trace without syscalls
	int64_t process_run_at_leave_ns;
};

// Its largest part, which may be its own running.
struct work_part work_largest_part(const struct work *work);

struct works;

struct works *works_of(struct facts *facts);

// Tells of each stretch once the sleep after it has ended.
void works_listen(struct works *works, void (*listener)(void *self, const struct work *work),
		  void *self);
