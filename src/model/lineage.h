// Where a task belongs: its parent, its process and its cgroups.
#pragma once

#include "model/model.h"

// The first parent that is told stays. One that would make a task its own ancestor is refused.
void task_set_parent(struct task *task, struct task *parent);

// The pid of a task's process, or NO_ID. A task that has called exec leads its own.
static inline int32_t task_process(const struct task *task)
{
	return task->pid == NO_ID && task->program.data ? task->tid : task->pid;
}

// The thread that leads a task's process; the task itself if that is not known.
const struct task *task_leader(const struct task_set *set, const struct task *task);

// The pid of the parent of a task's process, or NO_ID.
int32_t task_ppid(const struct task_set *set, const struct task *task);

// Whether the task, or an ancestor, is that thread or belongs to that process.
bool task_descends_from(const struct task *task, int64_t pid);

// NULL for an unknown path, and past LIMIT_CGROUPS.
const struct cgroup *task_set_cgroup(struct task_set *set, struct str path);

// NULL changes nothing.
void task_join_cgroup(struct task_set *set, struct task *task, const struct cgroup *cgroup);

// Takes the cgroup from an event that the task wrote, if the event has one.
void task_learn_cgroup(struct model *model, struct task *task, const struct event *ev);
