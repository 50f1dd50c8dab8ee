// The page's window of time, cut into columns of equal width. The last may reach past its end.
#pragma once

#include <stddef.h>

#include "base/memory.h"
#include "base/number.h"

struct time_axis {
	int64_t from_ns, to_ns, step_ns;
	size_t columns;
};

static inline struct time_axis time_axis_make(int64_t from_ns, int64_t to_ns, size_t most_columns)
{
	int64_t step_ns = (to_ns - from_ns) / (int64_t)most_columns + 1;

	return (struct time_axis){from_ns, to_ns, step_ns,
				  (size_t)((to_ns - from_ns) / step_ns) + 1};
}

static inline size_t time_axis_column(const struct time_axis *axis, int64_t time_ns)
{
	return (size_t)((MIN(MAX(time_ns, axis->from_ns), axis->to_ns) - axis->from_ns) /
			axis->step_ns);
}

// Takes off the start of an interval inside the window what lies in one column, and returns its
// length.
static inline int64_t time_axis_take(const struct time_axis *axis, int64_t *start_ns,
				     int64_t end_ns, size_t *column)
{
	int64_t offset_ns = *start_ns - axis->from_ns;
	int64_t taken_ns = MIN(end_ns - *start_ns, axis->step_ns - offset_ns % axis->step_ns);

	*column = (size_t)(offset_ns / axis->step_ns);
	*start_ns += taken_ns;
	return taken_ns;
}
