#include "model/groups.h"

#include "model/lineage.h"

static void group_add(struct group *group, const struct task_set *set, const struct task *task)
{
	int64_t pid = id_or_unknown(task->pid), ppid = id_or_unknown(task_ppid(set, task));
	struct str cgroup = task->cgroup ? task->cgroup->path : STR_UNKNOWN;

	group->first = group->tasks ? group->first : task;
	group->task_id = known_if(!group->tasks, task->id);
	group->ppid = known_if(!group->tasks || group->ppid == ppid, ppid);
	group->cgroup = !group->tasks || group->cgroup.data == cgroup.data ? cgroup : STR_UNKNOWN;
	group->tid = known_if(!group->tasks || group->tid == task->tid, id_or_unknown(task->tid));
	group->pid = known_if(!group->tasks || group->pid == pid, pid);
	group->tasks++;
}

enum grouping grouping_named(const char *word)
{
	if (str_is(str_from(word), "process"))
		return BY_PROCESS;
	return str_is(str_from(word), "cgroup") ? BY_CGROUP : BY_TASK;
}

// Where the tasks that share a row find it.
struct shared_rows {
	struct intern labels;
	ARRAY(struct group *) by_label;
	struct map by_process;
};

static struct group *add_row(struct groups *groups, struct str name)
{
	ARRAY_PUSH(groups->rows, (struct group){.name = name});
	return &groups->rows.items[groups->rows.count - 1];
}

static struct group *row_of_label(struct groups *groups, struct shared_rows *shared,
				  struct str label)
{
	struct group **row = &ARRAY_AT(shared->by_label, intern_id(&shared->labels, label));

	return *row ? *row : (*row = add_row(groups, label));
}

static struct group *row_of_process(struct groups *groups, struct shared_rows *shared,
				    const struct task *leader, struct str label)
{
	bool leads = leader->pid <= 0 || leader->pid == leader->tid;
	uint64_t key = (uint64_t)(leads ? leader->id : leader->pid);
	struct group *row = map_get(&shared->by_process, key);

	if (!row)
		map_put(&shared->by_process, key, row = add_row(groups, label));
	return row;
}

void groups_init_by(struct groups *groups, enum grouping by, const struct task_set *tasks,
		    struct filter *filter, bool (*has_data)(void *context, const struct task *task),
		    void *context)
{
	struct shared_rows shared = {0};

	*groups = (struct groups){0};
	ARRAY_RESERVE(groups->rows, tasks->all.count); // so that rows never move
	ARRAY_EACH(each, tasks->all) {
		const struct task *task = *each;
		struct group **group = &ARRAY_AT(groups->of_task, task->index);

		if (!has_data(context, task) || !filter_has_task(filter, task))
			continue;

		const struct task *named = by == BY_PROCESS ? task_leader(tasks, task) : task;
		struct str label = naming_label(filter->naming, named);

		if (by == BY_CGROUP)
			*group = row_of_label(groups, &shared,
					      task->cgroup ? task->cgroup->path : STR_UNKNOWN);
		else if (naming_merges(filter->naming, named))
			*group = row_of_label(groups, &shared, label);
		else if (by == BY_PROCESS)
			*group = row_of_process(groups, &shared, named, label);
		else
			*group = add_row(groups, label);
		group_add(*group, tasks, task);
	}
	intern_deinit(&shared.labels);
	free(shared.by_label.items);
	map_deinit(&shared.by_process);
}

void groups_init(struct groups *groups, const struct task_set *tasks, struct filter *filter,
		 bool (*has_data)(void *context, const struct task *task), void *context)
{
	groups_init_by(groups, BY_TASK, tasks, filter, has_data, context);
}

void groups_deinit(struct groups *groups)
{
	free(groups->rows.items);
	free(groups->of_task.items);
}
