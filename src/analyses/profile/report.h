// The tables of a profile, from its tally.
#pragma once

#include "analyses/profile/tally.h"
#include "model/groups.h"
#include "table/result.h"

extern const struct table_spec profile_table, stacks_table, totals_table, binaries_table;

struct profile_report {
	struct profile_tally *tally;
	struct groups groups;
	bool chooses_tasks;
	struct result *result;
};

// The group of a bucket's task; NULL if it has no task. False if the filters hide it.
static inline bool report_group_of(const struct profile_report *report, const struct bucket *bucket,
				   const struct group **group)
{
	*group = bucket->task ? report->groups.of_task.items[bucket->task->index] : NULL;
	return bucket->task ? *group != NULL : !report->chooses_tasks;
}

// Sampled events come before tracepoints, and otherwise in the order of their first samples.
static inline int meter_compare(const struct meter *a, const struct meter *b)
{
	return a->is_tracepoint != b->is_tracepoint ? a->is_tracepoint - b->is_tracepoint
						    : COMPARE(a->index, b->index);
}

// The main table, and then `totals`, which says what the filters hide.
void report_add_profile(const struct profile_report *report);
void report_add_stacks(const struct profile_report *report);

// Also warns of the binaries whose symbols are lacking.
void report_add_binaries(const struct profile_report *report);
