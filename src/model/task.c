#include "model/task.h"

const char *task_state_name(enum task_state state)
{
	static const char *const names[] = {"running", "waiting", "asleep", "blocked"};

	return state < COUNT_OF(names) ? names[state] : "unknown";
}

void task_set_init(struct task_set *set)
{
	*set = (struct task_set){0};

	struct task *idle = task_set_add(set, 0);

	idle->name = STR("swapper");
	idle->pid = 0;
	for (size_t i = 0; i < RECENT_TASKS; i++)
		set->recent[i] = idle;
}

void task_set_deinit(struct task_set *set)
{
	free(set->all.items);
	map_deinit(&set->by_tid);
	intern_deinit(&set->names);
	arena_deinit(&set->arena);
}

struct task *task_set_add(struct task_set *set, int32_t tid)
{
	const struct task *before = task_set_find(set, tid);
	struct task *task = ARENA_NEW(&set->arena, struct task);

	task->tid = tid;
	task->pid = task->cpu = task->last_cpu = NO_ID;
	task->index = (uint32_t)set->all.count;
	task->life = before ? before->life + 1 : 0;
	task->prio = UNKNOWN;
	task->state = TASK_UNSEEN;
	memset(task->comm, 0xff, COMM_BYTES);
	ARRAY_PUSH(set->all, task);
	map_put(&set->by_tid, (uint32_t)tid, task);
	return set->recent[(uint32_t)tid % RECENT_TASKS] = task;
}

struct task *task_set_look_up(struct task_set *set, int32_t tid)
{
	struct task *task = task_set_find(set, tid);

	return task ? set->recent[(uint32_t)tid % RECENT_TASKS] = task : task_set_add(set, tid);
}

void task_rename(struct task_set *set, struct task *task, struct str name)
{
	if (!name.data || task_is_idle(task))
		return;
	task->name_is_firm = true;
	if (task->name.data && str_equal(task->name, name))
		return;
	task->name = intern_copy(&set->names, name);
	memset(task->comm, 0xff, COMM_BYTES);
}

void task_rename_from(struct task_set *set, struct task *task, const struct event *ev, unsigned arg)
{
	const struct arg *field = &ev->type->args[arg];

	if (task_is_idle(task))
		return;
	task_rename(set, task, event_text(ev, arg));
	if (field->layout == ARG_CHARS && field->size == COMM_BYTES)
		memcpy(task->comm, (const char *)ev->args + field->offset, COMM_BYTES);
}
