// An exec from a thread that does not lead its process. The kernel's de_thread() kills the other
// threads, waits until the leader has exited, and then has the two exchange their tids. No event
// marks that moment. sched_process_exec tells of it later, with `old_pid`, and the thread may have
// been renamed, have slept and have run again under its new tid by then.
#include "model/scheduler.h"

static void exchange_tids(struct model *model, struct task *thread, struct task *leader)
{
	// Its last switch-out may be yet to come, under the thread's tid.
	leader->exited = true;
	leader->ceded_tid = leader->tid;
	if (model->trace->pid_namespace.verdict != NAMESPACE_NESTED)
		thread->pid = leader->pid = leader->tid;
	thread->parent = leader->parent == thread ? NULL : leader->parent;
	task_set_exchange_tids(&model->tasks, thread, leader);
}

void scheduler_exec(struct model *model, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID), old_tid = event_id(ev, EXEC_OLD_TID);

	if (tid <= 0 || old_tid <= 0 || tid == old_tid)
		return;

	struct task *leader = model_task(model, tid), *thread = model_task(model, old_tid);
	bool was_followed = thread->ceded_tid == tid ||
			    (leader->state == TASK_RUNNING && leader->cpu == ev->cpu);

	if (!was_followed && !thread->exited)
		exchange_tids(model, thread, leader);
}

static bool may_be_of_process(const struct model *model, const struct task *task, int32_t pid)
{
	return task->pid <= 0 ||
	       pid_namespace_host_pid(&model->trace->pid_namespace, task->tid, task->pid) == pid;
}

bool scheduler_follow_exec(struct model *model, const struct cpu *cpu, int32_t tid)
{
	struct task *thread = cpu ? cpu->running : NULL;
	struct task *leader = task_set_find(&model->tasks, tid);

	if (!thread || !leader || task_is_idle(thread) || thread->exited || !leader->exited ||
	    leader->ceded_tid || (leader->state != TASK_GONE && leader->state != TASK_RUNNING) ||
	    !may_be_of_process(model, thread, tid) || !may_be_of_process(model, leader, tid))
		return false;
	// Where the trace tells no process, a name is the only sign that they were of one.
	if (thread->pid <= 0 && !str_equal(thread->name, leader->name) && thread->parent != leader)
		return false;
	exchange_tids(model, thread, leader);
	return true;
}
