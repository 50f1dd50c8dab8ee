// Each task's time by state, cause, culprit and detail, within the filter's window, CPUs and
// cgroups.
//
// A task has at most MOST_CAUSE_ROWS rows. Beyond that the lightest culprit's time goes to a row
// without one, and the newcomer inherits its weight, so that a late and heavy culprit stays (the
// Space-Saving method). Totals by cause are always exact, and a culprit's time is never too high.
#pragma once

#include "causes/common/resolver.h"

enum { MOST_CAUSE_ROWS = 64 };

struct cause_row {
	const struct task *culprit;
	const char *detail;
	const struct cgroup *cgroup;
	uint8_t state, cause;
	bool is_inferred; // some of it
	int32_t culprit_prio; // the latest at which it outranked the task

	int64_t ns, count; // of the intervals that it had a part in
	int64_t max_ns, max_at_ns; // its largest part of one interval
	int64_t outranked_ns; // behind a real-time culprit of higher priority

	int64_t inherited_ns;
	uint64_t interval; // the number of the latest
	int64_t part_ns, part_at_ns; // in that one
};

void cause_row_merge(struct cause_row *into, const struct cause_row *from);

struct task_causes {
	ARRAY(struct cause_row) rows;
	int64_t spare_ns; // of its time behind tasks, how long some other CPU was idle
	int64_t moved_ns; // of the waits that ended on another CPU than the task's last
	bool has_unnamed_culprits;
};

struct cause_totals {
	const struct filter *filter;
	struct slices *slices; // if only the time in some of them counts
	ARRAY(struct task_causes) by_task;
	uint64_t intervals;
};

struct cause_totals *cause_totals_of(struct facts *facts);

static inline struct task_causes *task_causes_of(struct cause_totals *totals,
						 const struct task *task)
{
	return &ARRAY_AT(totals->by_task, task->index);
}

#define CAUSE_BIT(cause) (1U << (cause))

// A task's rows of some causes, added up.
struct cause_sum {
	int64_t ns, count;
	int64_t max_ns, max_at_ns;
	const struct task *culprit; // that has most of it, or NULL; never the task itself
	int64_t culprit_ns;
	const char *detail; // of the largest row
	bool is_inferred; // most of it
};

// `chosen` is a set of CAUSE_BIT.
struct cause_sum cause_totals_sum(struct cause_totals *totals, const struct task *task,
				  unsigned chosen);
