// Android's binder: which threads wait for the reply to a call, and who gave it.
#pragma once

#include "facts/facts.h"

struct binder_call {
	bool is_open;
	const struct task *replier; // NULL until the reply is sent
	int64_t run_ns; // the caller's total at that time
};

struct binder_calls {
	struct model *model;
	ARRAY(struct binder_call) by_task;
};

struct binder_calls *binder_calls_of(struct facts *facts);

// NULL if the task is in no call. A caller that has run since the reply was sent has received it,
// even if that was not recorded.
static inline const struct binder_call *binder_call_of(const struct binder_calls *calls,
						       const struct task *task)
{
	if (LIKELY(task->index >= calls->by_task.count))
		return NULL;

	const struct binder_call *call = &calls->by_task.items[task->index];

	return call->is_open && (!call->replier || call->run_ns == task->spent_ns[TASK_RUNNING])
		       ? call
		       : NULL;
}
