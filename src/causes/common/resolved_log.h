// Every interval in the filter's window, with its causes, kept on disk (facts/interval_log.h). So
// is a sleep that a task ends at the window's first moment.
#pragma once

#include "causes/common/resolver.h"

struct logged_life {
	int64_t start_ns, end_ns; // of a task's intervals; both 0 if it has none
	unsigned causes; // a bit for each that they have
};

struct resolved_log {
	const struct filter *filter;
	struct interval_log *log; // of a sleep's context, it has only `is_woken_by_task`
	ARRAY(struct logged_life) lives; // by task index
};

struct resolved_log *resolved_log_of(struct facts *facts);

static inline struct logged_life resolved_log_life(struct resolved_log *self,
						   const struct task *task)
{
	return ARRAY_AT(self->lives, task->index);
}
