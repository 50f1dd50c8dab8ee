// Each task's time by state, cause, culprit and detail, within the filter's window, CPUs and
// cgroups.
//
// A task has only so many rows with a culprit. The time of further culprits goes to a row without
// one. Whenever that has grown by a few times the weight of the lightest culprit, the present one
// takes its place and inherits its weight, so that a late and heavy culprit gets in and stays (the
// Space-Saving method, with few replacements). Totals by cause are exact, and a culprit's time is
// never too high.
#pragma once

#include "causes/common/resolver.h"

enum { ROW_SLOTS = 128 };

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
};

void cause_row_merge(struct cause_row *into, const struct cause_row *from);

struct task_causes {
	ARRAY(struct cause_row) rows;
	int64_t spare_ns; // of its time behind tasks, how long some other CPU was idle
	int64_t moved_ns; // of the waits that ended on another CPU than the task's last
	unsigned causes; // a CAUSE_BIT for each that it has
	bool has_unnamed_culprits, was_outranked;

	// Long sleeps for peers must not push the culprits of delays out.
	struct culprit_rows {
		size_t count;
		int64_t until_replacement_ns;
	} delays, peers;
	uint8_t slots[ROW_SLOTS]; // a hash table of the first rows: one more than the index of each
};

// One row's part of the present interval.
struct row_part {
	uint64_t interval;
	int64_t ns, at_ns;
};

struct cause_totals {
	const struct filter *filter;
	struct slices *slices; // if only the time in some of them counts
	ARRAY(struct task_causes) by_task;
	ARRAY(struct row_part) parts; // by the index of a row
	uint64_t intervals; // so far
	size_t rows;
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
