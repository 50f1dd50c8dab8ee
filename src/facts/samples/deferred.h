// Since Linux 6.19 a sample taken in the kernel may have only a cookie for the user half of its
// stack. That half follows once, in a record with the same cookie, when the task returns to user
// space. Such samples wait here for it.
#pragma once

#include "facts/samples/sums.h"

// Starts zeroed but for the sums.
struct deferred_stacks {
	struct sample_sums *sums;
	ARRAY(struct deferred_task) by_task;
	frame_list joined;
};

void deferred_stacks_deinit(struct deferred_stacks *self);

void deferred_stacks_hold(struct deferred_stacks *self, const struct observation *seen) RARE;

// Passes an observation to the sums, at once or when its stack is whole.
static inline void deferred_stacks_add(struct deferred_stacks *self, const struct observation *seen)
{
	if (UNLIKELY(seen->cookie) && seen->task)
		deferred_stacks_hold(self, seen);
	else
		sample_sums_add(self->sums, seen);
}

void deferred_stacks_complete(struct deferred_stacks *self, const struct task *owner,
			      uint64_t cookie, struct place_list user_stack);

// Passes on, as they are, those that still wait.
void deferred_stacks_finish(struct deferred_stacks *self);
