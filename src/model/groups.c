#include "model/groups.h"

static void group_add(struct group *group, const struct task *task)
{
	int64_t pid = id_or_unknown(task->pid);

	group->tid = known_if(!group->tasks || group->tid == task->tid, id_or_unknown(task->tid));
	group->pid = known_if(!group->tasks || group->pid == pid, pid);
	group->tasks++;
}

void groups_init(struct groups *groups, const struct task_set *tasks, struct filter *filter,
		 bool (*has_data)(void *context, const struct task *task), void *context)
{
	CLEANUP(intern_deinit) struct intern labels = {0};
	ARRAY(struct group *) by_label = {0};

	*groups = (struct groups){0};
	ARRAY_RESERVE(groups->rows, tasks->all.count); // so that rows never move
	ARRAY_EACH(each, tasks->all) {
		const struct task *task = *each;
		struct group **group = &ARRAY_AT(groups->of_task, task->index);

		if (!has_data(context, task) || !filter_has_task(filter, task))
			continue;

		struct str label = naming_label(filter->naming, task);
		struct group **shared = naming_merges(filter->naming, task)
						? &ARRAY_AT(by_label, intern_id(&labels, label))
						: group;

		if (!*shared) {
			ARRAY_PUSH(groups->rows, (struct group){.name = label});
			*shared = &groups->rows.items[groups->rows.count - 1];
		}
		*group = *shared;
		group_add(*group, task);
	}
	free(by_label.items);
}

void groups_deinit(struct groups *groups)
{
	free(groups->rows.items);
	free(groups->of_task.items);
}
