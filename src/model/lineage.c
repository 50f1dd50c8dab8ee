#include "model/lineage.h"

#include "base/limits.h"

// Ancestors are followed no further than this.
enum { DEEPEST_TREE = 1024 };

void task_set_parent(struct task *task, struct task *parent)
{
	const struct task *ancestor = parent;

	if (task->parent || task_is_idle(task) || task_is_idle(parent))
		return;
	for (size_t depth = 0; ancestor && depth < DEEPEST_TREE; depth++) {
		if (ancestor == task)
			return;
		ancestor = ancestor->parent;
	}
	task->parent = parent;
	parent->has_children = true;
}

const struct task *task_leader(const struct task_set *set, const struct task *task)
{
	const struct task *thread = task;

	if (task->pid <= 0 || task->pid == task->tid)
		return task;
	// Its ancestors tell which of the tasks that had this pid is meant.
	for (size_t depth = 0; thread && depth < DEEPEST_TREE; depth++) {
		if (thread->tid == task->pid)
			return thread;
		thread = thread->parent;
	}
	thread = task_set_find(set, task->pid);
	return thread ? thread : task;
}

int32_t task_ppid(const struct task_set *set, const struct task *task)
{
	const struct task *leader = task_leader(set, task);

	// A task of an unknown process may be a thread, whose fork names no parent process.
	if (task_process(leader) != leader->tid || !leader->parent)
		return NO_ID;
	return task_process(leader->parent);
}

bool task_descends_from(const struct task *task, int64_t pid)
{
	for (size_t depth = 0; task && depth < DEEPEST_TREE; depth++) {
		if (task->tid == pid || task->pid == pid)
			return true;
		task = task->parent;
	}
	return false;
}

const struct cgroup *task_set_cgroup(struct task_set *set, struct str path)
{
	uint32_t index;

	path = str_head(path, LIMIT_CGROUP_PATH_BYTES);
	if (!path.length)
		return NULL;
	if (intern_find(&set->cgroup_paths, path, &index))
		return set->cgroups.items[index];
	if (set->cgroups.count >= LIMIT_CGROUPS)
		return NULL;

	struct cgroup *cgroup = ARENA_NEW(&set->arena, struct cgroup);

	cgroup->path = intern_copy(&set->cgroup_paths, path);
	cgroup->index = (uint32_t)set->cgroups.count;
	ARRAY_PUSH(set->cgroups, cgroup);
	return cgroup;
}

void task_join_cgroup(struct task_set *set, struct task *task, const struct cgroup *cgroup)
{
	if (!cgroup || cgroup == task->cgroup || task_is_idle(task))
		return;
	task->cgroup = cgroup;
	for (const struct membership *each = task->memberships; each; each = each->earlier)
		if (each->cgroup == cgroup)
			return;

	struct membership *membership = ARENA_NEW(&set->arena, struct membership);

	*membership = (struct membership){cgroup, task->memberships};
	task->memberships = membership;
}

// Under cgroup v1 a sample names the perf_event hierarchy, where a task may stay in the root while
// it moves in the others. So the root never replaces what an attachment has told.
void task_learn_cgroup(struct model *model, struct task *task, const struct event *ev)
{
	const struct event_ops *ops = ev->type->ops;
	uint64_t id = ops && ops->cgroup ? ops->cgroup(ev) : 0;

	if (!id || id == task->cgroup_id)
		return;

	const struct str *path = map_get(&model->trace->cgroup_paths, id);
	bool is_first = !task->cgroup_id;

	if (!path)
		return;
	task->cgroup_id = id;
	if (!(is_first && task->cgroup && str_is(*path, "/")))
		task_join_cgroup(&model->tasks, task, task_set_cgroup(&model->tasks, *path));
}
