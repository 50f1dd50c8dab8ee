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
