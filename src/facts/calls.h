// The syscall, kernel lock and KVM exit that each task is in, with what kind of call it is and the
// arguments of the few whose meaning depends on them.
#pragma once

#include "facts/facts.h"
#include "model/pairs.h"

enum call_trait {
	CALL_FUTEX = 1 << 0,
	CALL_SLEEPS = 1 << 1, // for a time of its own choice
	CALL_POLLS = 1 << 2, // waits for any of several things, or for a connection or a message
	CALL_SYNCS = 1 << 3, // waits for data to reach a disk
	CALL_AWAITS_IO = 1 << 4, // for its own asynchronous requests
	CALL_SENDS = 1 << 5, // may hand a packet to the network stack
	CALL_STREAMS = 1 << 6, // reads or writes a descriptor, such as a pipe
	CALL_LOCKS_FILE = 1 << 7,
	CALL_FCNTL = 1 << 8,
	CALL_FORKS = 1 << 9,
	CALL_AWAITS_SIGNAL = 1 << 10,
};

enum { CALL_ARGS = 4 };

struct call {
	const struct pair_name *name;
	unsigned traits;
	int64_t args[CALL_ARGS]; // of futex, fcntl and the sleeps; otherwise UNKNOWN
};

struct calls;

struct calls *calls_of(struct facts *facts);

// Tells of each syscall, lock wait and KVM exit as it ends, whatever its fate.
void calls_listen(struct calls *calls, void (*pair)(void *self, const struct pair *pair),
		  void *self);

// NULL if the task is in no syscall. Valid until the next event.
const struct call *calls_open(struct calls *calls, const struct task *task);

// As `pair_matcher_open`.
const struct pair_start *calls_open_pair(struct calls *calls, const struct task *task,
					 enum pair_kind kind);

// Whether some syscall has had no name, for want of an architecture.
bool calls_lack_names(const struct calls *calls);

// Of `enum call_trait`.
unsigned calls_traits(struct calls *calls, const struct pair_name *syscall);

// Whether the trace, as far as it has been read, has any of these.
#define CALL_KINDS (KIND(EV_SYSCALL_ENTER) | KIND(EV_LOCK_BEGIN) | KIND(EV_KVM_EXIT))

static inline bool trace_has_calls(const struct trace *trace)
{
	return trace_has(trace, CALL_KINDS);
}
