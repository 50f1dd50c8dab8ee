#include "model/lifecycle.h"

#include "model/lineage.h"
#include "model/scheduler.h"
#include "model/subject.h"

static struct task *task_in_args(struct model *model, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID);

	if (tid == NO_ID && event_int(ev, TASK_TID) == UNKNOWN)
		return model_current(model, ev);
	return tid > 0 ? model_task(model, tid) : NULL;
}

static void learn_pid(struct task *task, const struct event *ev)
{
	if (event_id(ev, TASK_PID) > 0 && !task_is_idle(task))
		task->pid = event_id(ev, TASK_PID);
}

void lifecycle_name(void *self, const struct event *ev)
{
	struct model *model = self;
	const struct cpu *cpu = model_cpu(model, ev->cpu);

	if (ev->kind == EV_NAME && cpu && cpu->running && cpu->running->tid != ev->tid)
		scheduler_follow_exec(model, cpu, ev->tid);

	struct task *task = task_in_args(model, ev);

	if (!task)
		return;
	learn_pid(task, ev);
	if (event_id(ev, NAME_PARENT_PID) > 0)
		task_set_parent(task, model_task(model, event_id(ev, NAME_PARENT_PID)));
	if (ev->kind == EV_NAME && ev->flags & EVENT_SIDEBAND)
		subject_see_rename(model, task, event_text(ev, TASK_NAME));
	if (ev->kind == EV_NAME_HINT && task->name_is_firm)
		return;
	task_rename(&model->tasks, task, event_text(ev, TASK_NAME));
	task->name_is_firm &= ev->kind == EV_NAME;
}

void lifecycle_fork(void *self, const struct event *ev)
{
	struct model *model = self;
	struct task *child = task_in_args(model, ev);
	int32_t parent_tid = event_id(ev, FORK_PARENT_TID);
	struct task *parent = parent_tid > 0 ? model_task(model, parent_tid) : NULL;

	if (!child || task_is_idle(child))
		return;
	if (child->exited) {
		scheduler_retire(model, child);
		child = task_set_add(&model->tasks, child->tid);
	}
	learn_pid(child, ev);
	if (parent)
		task_set_parent(child, parent);
	// A fork that perf made up for a task that was there before has no CPU, and no time.
	if (parent && !(ev->flags & EVENT_UNTIMED) && ev->time_ns && child->forked_ns == UNKNOWN) {
		child->forked_ns = ev->time_ns;
		task_join_cgroup(&model->tasks, child, parent->cgroup);
	}
	child->recorded |= !(ev->flags & EVENT_SIDEBAND) || (parent && parent->recorded);
	task_rename(&model->tasks, child, event_text(ev, TASK_NAME));
	if (!child->name.data && parent && !task_is_idle(parent))
		child->name = parent->name;
}

void lifecycle_exit(void *self, const struct event *ev)
{
	struct model *model = self;
	struct task *task = task_in_args(model, ev);

	if (!task || task_is_idle(task))
		return;
	task_rename(&model->tasks, task, event_text(ev, TASK_NAME));
	task->exited = true;
}

void lifecycle_exec(void *self, const struct event *ev)
{
	struct model *model = self;

	scheduler_exec(model, ev);

	struct task *task = task_in_args(model, ev);

	if (!task)
		return;
	subject_see_rename(model, task, STR_UNKNOWN);
	if (event_text(ev, EXEC_PATH).length)
		task->program = intern_copy(&model->tasks.names, event_text(ev, EXEC_PATH));
	task_rename(&model->tasks, task,
		    str_head(str_basename(event_text(ev, EXEC_PATH)), COMM_BYTES - 1));
	// Without `old_pid`, the thread is taken for the exited leader whose tid it has.
	task->exited = false;
}

void lifecycle_cgroup(void *self, const struct event *ev)
{
	struct model *model = self;
	struct task *task = task_in_args(model, ev);

	if (task)
		task_join_cgroup(&model->tasks, task,
				 task_set_cgroup(&model->tasks, event_text(ev, CGROUP_PATH)));
}
