#include "facts/pictures/task_index.h"

enum { MOST_ENTRIES = 12000 };

struct presence {
	struct task_totals *totals;
	const struct duration_log *durations;
	bool has_switches; // without them, a task is known by its KVM exits or its sleeps
};

static bool is_present(void *self, const struct task *task)
{
	struct presence *presence = self;

	if (!presence->has_switches)
		return !task_is_idle(task);
	// A vCPU that has a CPU to itself may never be switched.
	return task_totals_at(presence->totals, task)->present ||
	       duration_log_has_vcpu(presence->durations, task);
}

static int compare_entries(const void *left, const void *right)
{
	const struct indexed_task *a = left, *b = right;

	return COMPARE(b->run_ns, a->run_ns)
		       ?: COMPARE(a->group.tid, b->group.tid)
				  ?: COMPARE(a->group.first->index, b->group.first->index);
}

void task_index_init(struct task_index *index, struct task_totals *totals,
		     const struct duration_log *durations, struct filter *filter)
{
	const struct model *model = totals->model;
	CLEANUP(groups_deinit) struct groups groups = {0};

	*index = (struct task_index){0};
	groups_init(&groups, &model->tasks, filter, is_present,
		    &(struct presence){totals, durations, trace_has(model->trace, SWITCH_KINDS)});
	ARRAY_EACH(group, groups.rows)
		ARRAY_PUSH(index->entries, (struct indexed_task){*group});
	for (size_t i = 0; i < groups.of_task.count; i++) {
		const struct task_stats *stats = &ARRAY_AT(totals->by_task, i);
		const struct group *group = groups.of_task.items[i];
		int64_t intervals = stats->switch_ins + stats->waits.count + stats->voluntary;

		index->intervals += intervals;
		index->has_states |= stats->present;
		if (!group)
			continue;

		struct indexed_task *entry = &index->entries.items[group_index(&groups, group)];

		entry->intervals += intervals;
		accumulate(&entry->run_ns, stats->state_ns[TASK_RUNNING]);
		accumulate(&entry->wait_ns, stats->state_ns[TASK_WAITING]);
	}
	sort_items(index->entries.items, index->entries.count, sizeof(struct indexed_task),
		   compare_entries);

	// A group's first task carries its number to the others.
	for (size_t i = 0; i < index->entries.count; i++)
		ARRAY_AT(index->numbers, index->entries.items[i].group.first->index) =
			i < MOST_ENTRIES ? (int32_t)i : TASK_UNLISTED;
	for (size_t i = 0; i < groups.of_task.count; i++) {
		const struct group *group = groups.of_task.items[i];
		int32_t number = group ? index->numbers.items[group->first->index] : TASK_FILTERED;

		ARRAY_AT(index->numbers, i) = number;
	}
	index->entries.count = MIN(index->entries.count, MOST_ENTRIES);
}

void task_index_deinit(struct task_index *index)
{
	free(index->entries.items);
	free(index->numbers.items);
}
