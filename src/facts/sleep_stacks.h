// Where in the code each task went to sleep: from the stack of its switch, or from Android's
// sched_blocked_reason. And where it last woke another, from the stack of sched_waking.
#pragma once

#include "facts/facts.h"

// Texts are terminated, live as long as the fact, and are NULL if unknown.
struct sleep_stack {
	unsigned marks; // see `sleep_stacks_mark`
	const char *function; // of the kernel, that called the scheduler
	const char *site; // the innermost function of the program that is not its C library's
	bool has_kernel_names; // so a mark that is absent means something
	bool is_iowait;
};

struct sleep_stacks;

struct sleep_stacks *sleep_stacks_of(struct facts *facts);

// Returns the mark of the stacks that hold one of these functions, as for `str_is_among`.
unsigned sleep_stacks_mark(struct sleep_stacks *self, const char *functions);

// Of the task's latest switch to a sleep, if that was at `left_ns`; otherwise NULL.
const struct sleep_stack *sleep_stacks_get(struct sleep_stacks *self, const struct task *task,
					   int64_t left_ns);

// The `site` from which the task last woke another, if that was at `woke_ns`; otherwise NULL.
const char *sleep_stacks_waking_site(struct sleep_stacks *self, const struct task *task,
				     int64_t woke_ns);

// The kernel's function at an address, or unknown.
struct str sleep_stacks_kernel_symbol(struct sleep_stacks *self, uint64_t address);
