#include "model/settings.h"

#include "model/lineage.h"

const struct machine_task *task_settings(const struct model *model, const struct task *task)
{
	task = task->original;
	return machine_find_task(model->trace->machine, task->tid, task->forked_ns,
				 task->exited ? task->since_ns : INT64_MAX);
}

struct str task_command(const struct model *model, const struct task *task)
{
	const struct task *leader = task_leader(&model->tasks, task)->original;
	const struct machine_task *stored = task_settings(model, leader);

	// One that was last seen before its exec had its parent's.
	if (!stored || (leader->program.data && !str_equal(stored->name, leader->name)))
		return STR_UNKNOWN;
	return stored->command;
}

void settings_settle(struct model *model)
{
	if (!model->trace->machine)
		return;
	ARRAY_EACH(each, model->tasks.all) {
		struct task *task = *each;
		const struct machine_task *stored = task_settings(model, task);

		if (stored && (!task->cgroup || task->cgroup->path.length <= 1))
			task_join_cgroup(&model->tasks, task,
					 task_set_cgroup(&model->tasks, stored->cgroup));
	}
}
