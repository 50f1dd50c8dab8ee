// Numbers the tasks that pictures name, the busiest first. An entry is one task, or those that
// naming merges.
#pragma once

#include "facts/pictures/duration_log.h"
#include "facts/task_totals.h"
#include "model/groups.h"

// Tasks that have no number: those that the filter leaves out, and those too minor to be listed.
enum { TASK_FILTERED = -2, TASK_UNLISTED = -1 };

struct indexed_task {
	struct group group;
	int64_t run_ns, wait_ns;
	int64_t intervals; // about how many it has in the window
};

struct task_index {
	ARRAY(struct indexed_task) entries; // by number
	ARRAY(int32_t) numbers; // by the index of a task, which is the same in every pass
	int64_t intervals; // about how many all tasks have in the window, listed or not
	bool has_states; // some task has one there
};

// After the first pass.
void task_index_init(struct task_index *index, struct task_totals *totals,
		     const struct duration_log *durations, struct filter *filter);
void task_index_deinit(struct task_index *index);

// A number, TASK_FILTERED or TASK_UNLISTED.
static inline int32_t task_number_at(const struct task_index *index, uint32_t task_index)
{
	return task_index < index->numbers.count ? index->numbers.items[task_index] : TASK_FILTERED;
}

// The same. `task` may be NULL.
static inline int32_t task_number(const struct task_index *index, const struct task *task)
{
	return task ? task_number_at(index, task->index) : TASK_FILTERED;
}
