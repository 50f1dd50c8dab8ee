// The stretches that each task spent between two events of its own, such as the start and the end
// of a reclaim, kept until the model has reported the intervals that they lie in.
#pragma once

#include "model/filter.h"

struct range {
	int64_t start_ns, end_ns;
	const char *detail;
};

struct task_ranges {
	ARRAY(struct range) ended;
	struct range open; // while `depth` is not 0
	uint32_t depth;
	int64_t last_end_ns;
};

// Starts zeroed, but for the filter.
struct ranges {
	const struct filter *filter;
	ARRAY(struct task_ranges) by_task;
};

void ranges_deinit(struct ranges *self);

// They may nest; the outermost counts.
void ranges_begin(struct ranges *self, const struct task *task, int64_t at_ns, const char *detail);
void ranges_end(struct ranges *self, const struct task *task, int64_t at_ns);

// One that has both its ends.
void ranges_add(struct ranges *self, const struct task *task, struct range range);

// Events are missing, so an end may never come.
void ranges_abandon(struct ranges *self);

// NULL if the task has had none. The caller empties `ended` once it has used them.
static inline struct task_ranges *ranges_of(const struct ranges *self, const struct task *task)
{
	return task->index < self->by_task.count ? &self->by_task.items[task->index] : NULL;
}
