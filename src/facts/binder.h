// Android's binder: which threads wait for the reply to a call, and who gave it.
#pragma once

#include "facts/facts.h"

struct binder_call {
	bool is_open;
	const struct task *replier; // NULL until the reply is sent
};

struct binder_calls {
	struct model *model;
	ARRAY(struct binder_call) by_task;
};

struct binder_calls *binder_calls_of(struct facts *facts);

// NULL if the task is in no call.
static inline const struct binder_call *binder_call_of(const struct binder_calls *calls,
						       const struct task *task)
{
	return task->index < calls->by_task.count && calls->by_task.items[task->index].is_open
		       ? &calls->by_task.items[task->index]
		       : NULL;
}
