// Tells the futexes that are locks from those of condition variables, joins and idle workers.
//
// A futex is a lock if any of these holds:
//  - The call asks for priority inheritance.
//  - Every wait on it expects a value that a contended lock has: 2 for the mutexes of glibc, Rust
//    and Go, 2 or 3 for glibc's rwlocks. A condition variable's value is 0, or counts upwards.
//  - It is an interpreter's lock: its waiters also wake each other, their waits time out while
//    another of them runs, and together they use one CPU. Only a whole pass can show that.
#pragma once

#include "facts/calls.h"

struct futex_verdict {
	bool is_lock, is_inferred;
	uint64_t key; // the same for all waits on that lock
	const char *name; // its address
	const struct task *running; // of an interpreter's lock: who has it now, or NULL
};

struct futexes;

struct futexes *futexes_of(struct facts *facts);

// For each sleep in a futex call, as it ends. `waker` is NULL unless a task ended it.
struct futex_verdict futexes_judge(struct futexes *self, const struct interval *sleep,
				   const struct call *call, const struct task *waker);

// After the last event. `name` is that of a verdict of this pass.
bool futexes_is_interpreter_lock(const struct futexes *self, const char *name);
