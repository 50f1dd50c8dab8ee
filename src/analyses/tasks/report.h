// The rows of `tasks`, which its other tables follow.
#pragma once

#include "analyses/analysis.h"
#include "facts/task_totals.h"
#include "model/groups.h"

// Which columns this trace can fill.
struct knowledge {
	bool runtime, leaves, waits, wakes, blocking, cpus, arrivals;
};

// A row of `tasks`, and its place among them.
struct task_row {
	const struct group *group;
	const struct task_stats *stats; // its one task's, or `sum`
	struct task_stats *sum; // of several tasks, or NULL
	bool is_subject; // one of its tasks is
	bool has_others; // than the recorder's
};

struct tasks_report {
	struct context *context;
	struct task_totals *collector;
	struct groups groups;
	struct task_row *rows; // in the order of the table
	size_t *row_of_group;
	struct knowledge knows;
	int64_t window_ns;
};

// details.c: the tables that have several rows for each of those.
extern const struct table_spec placements_table, successors_table, waits_table;

void tasks_add_placements(const struct tasks_report *report, struct result *result);
void tasks_add_successors(const struct tasks_report *report, struct result *result);
void tasks_add_wait_histograms(const struct tasks_report *report, struct result *result);
