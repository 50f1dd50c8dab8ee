// What the collectors of pictures learn from the first pass, so that they can work in fixed memory.
#pragma once

#include "facts/pictures/task_index.h"

enum { MOST_DETAILS = 24, TASKS_PER_DETAIL = 8 };

// The surroundings of a stall, which stay exact when there is no room for everything.
struct detail {
	int64_t start_ns, end_ns; // of the stall
	int32_t cpu; // or NO_ID
	int32_t tasks[TASKS_PER_DETAIL]; // the numbers of its victim and of those involved
	size_t task_count;

	int64_t from_ns, to_ns; // with its margins
};

struct picture_scope {
	const struct model *first; // the first pass
	const struct filter *filter;
	struct task_index index;
	int64_t from_ns, to_ns; // the window
	ARRAY(struct detail) details; // at most MOST_DETAILS
};

static inline bool detail_meets(const struct detail *detail, int64_t start_ns, int64_t end_ns)
{
	return end_ns > detail->from_ns && start_ns < detail->to_ns;
}
