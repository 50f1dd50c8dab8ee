// The tasks that the page's pictures name, by number. A member is a row of `tasks`: one task, or
// those that naming merges. The table `cast` gives each number its tid and name.
#pragma once

#include "report/census.h"

// Tasks that have no number: those that the filter leaves out, and those too minor to be listed.
enum { CAST_HIDDEN = -2, CAST_UNLISTED = -1 };

struct cast_member {
	struct task_census census;
	bool merged; // several tasks, which may be in different states at once
};

struct cast {
	ARRAY(struct cast_member) members; // by number; the busiest first
	struct map numbers; // by tid and life, which hold in every pass
	ARRAY(int32_t) cache; // by index in the second pass: the number, less CAST_HIDDEN, plus 1
	struct arena arena;
};

// After the first pass. Adds the table to `result`.
void cast_init(struct cast *cast, struct census *census, struct result *result);
void cast_deinit(struct cast *cast);

// A number, CAST_HIDDEN or CAST_UNLISTED, for a task of any pass.
int32_t cast_find(const struct cast *cast, const struct task *task);

// The same but quicker, for tasks of the second pass.
static inline int32_t cast_number(struct cast *cast, const struct task *task)
{
	int32_t *cached = &ARRAY_AT(cast->cache, task->index);

	if (UNLIKELY(!*cached))
		*cached = cast_find(cast, task) - CAST_HIDDEN + 1;
	return *cached + CAST_HIDDEN - 1;
}
