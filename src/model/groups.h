// The rows that tasks get once the trace has ended: one each, or one for all that naming merges.
// An analysis keeps its state by task, and adds it up by group at the end.
#pragma once

#include "model/filter.h"

struct group {
	int64_t tid, pid, ppid; // UNKNOWN unless all its tasks agree
	struct str cgroup; // likewise
	int64_t task_id; // UNKNOWN if there are several
	const struct task *first;
	struct str name;
	size_t tasks;
};

struct groups {
	ARRAY(struct group) rows; // in order of first sight
	ARRAY(struct group *) of_task; // by task index; NULL for a task without a row
};

// Groups the tasks that pass the filter and that `has_data` accepts. It sees the idle task too.
void groups_init(struct groups *groups, const struct task_set *tasks, struct filter *filter,
		 bool (*has_data)(void *context, const struct task *task), void *context);

enum grouping { BY_TASK, BY_PROCESS, BY_CGROUP };
#define GROUPING_CHOICES "task|process|cgroup"

// One of those words; NULL means BY_TASK.
enum grouping grouping_named(const char *word);

// The same with one row for each process, named as its leader, or for each cgroup, named by its
// path. A task counts in the cgroup that it was last in, and a task of no known process stays
// alone.
void groups_init_by(struct groups *groups, enum grouping by, const struct task_set *tasks,
		    struct filter *filter, bool (*has_data)(void *context, const struct task *task),
		    void *context);
void groups_deinit(struct groups *groups);

static inline size_t group_index(const struct groups *groups, const struct group *group)
{
	return (size_t)(group - groups->rows.items);
}

// A tid, pid or CPU number for a table's cell.
static inline int64_t id_or_unknown(int32_t id)
{
	return known_if(id != NO_ID, id);
}
