// Gives the events of a recording from inside a PID namespace the host's tids.
//
// perf in a container numbers each event's own task as its namespace does, and gives 0 to every
// task outside. The fields of tracepoints always have the host's numbers. A switch has both for the
// task that leaves, and tells who writes the CPU's next events:
//
//	own tid	event				becomes
//	0	switch 0 -> 52007		0
//	7	sys_enter			52007
//	7	switch 52007 -> 900		52007
//	0	sched_waking			900, which is outside, and not idle
//
// The first batch with a switch from a task decides whether this is such a recording, so others pay
// nothing. Pids stay as recorded, since mappings go by them.
#pragma once

#include "base/map.h"
#include "trace/event.h"

// Starts zeroed.
struct pid_namespace {
	enum { NAMESPACE_UNDECIDED, NAMESPACE_HOST, NAMESPACE_NESTED } verdict;
	struct map host_tids; // by the namespace's tid
	struct map inside; // the set of those
	ARRAY(struct running_tid) running; // by CPU
};

void pid_namespace_deinit(struct pid_namespace *ns);

// `sees_all_switches` is false in a recording of chosen tasks.
void pid_namespace_translate(struct pid_namespace *ns, struct batch *batch, bool sees_all_switches);

// The host's number for the pid that a task's events have, or NO_ID if no switch has told it.
int32_t pid_namespace_host_pid(const struct pid_namespace *ns, int32_t host_tid, int32_t pid);
