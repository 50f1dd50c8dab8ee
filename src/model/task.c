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
	map_deinit(&set->expected);
	intern_deinit(&set->names);
	intern_deinit(&set->cgroup_paths);
	free(set->cgroups.items);
	arena_deinit(&set->arena);
}

static int64_t id_of(int32_t tid, uint32_t life)
{
	return (int64_t)map_key_pair(life, (uint32_t)tid);
}

static struct task *task_create(struct task_set *set, int32_t tid, uint32_t life)
{
	struct task *task = arena_alloc_lines(&set->arena, sizeof(*task));

	task->tid = tid;
	task->pid = task->cpu = task->last_cpu = NO_ID;
	task->index = (uint32_t)set->all.count;
	task->life = life;
	task->id = id_of(tid, life);
	task->original = task;
	task->prio = task->forked_ns = UNKNOWN;
	task->state = TASK_UNSEEN;
	memset(task->comm, 0xff, COMM_BYTES);
	ARRAY_PUSH(set->all, task);
	return task;
}

void task_set_expect(struct task_set *set, const struct task_set *first)
{
	set->all.items[0]->original = first->all.items[0];
	for (size_t i = 1; i < first->all.count; i++) {
		const struct task *original = first->all.items[i];
		struct task *task =
			task_create(set, task_first_tid(original), (uint32_t)(original->id >> 32));

		task->original = original;
		map_put(&set->expected, (uint64_t)task->id, task);
	}
}

struct task *task_set_add(struct task_set *set, int32_t tid)
{
	const struct task *before = task_set_find(set, tid);
	uint32_t life = before ? before->life + 1 : 0;
	struct task *task = map_remove(&set->expected, (uint64_t)id_of(tid, life));

	if (!task)
		task = task_create(set, tid, life);
	map_put(&set->by_tid, (uint32_t)tid, task);
	return set->recent[(uint32_t)tid % RECENT_TASKS] = task;
}

static void take_tid(struct task_set *set, struct task *task, int32_t tid, uint32_t life)
{
	task->tid = tid;
	task->life = life;
	map_put(&set->by_tid, (uint32_t)tid, task);
	set->recent[(uint32_t)tid % RECENT_TASKS] = task;
}

void task_set_exchange_tids(struct task_set *set, struct task *a, struct task *b)
{
	int32_t tid = a->tid;
	uint32_t life = a->life;

	take_tid(set, a, b->tid, b->life);
	take_tid(set, b, tid, life);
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
	if (task->name.data && name_equal(task->name, name))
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
	if (field->layout == ARG_COMM)
		memcpy(task->comm, (const char *)ev->args + field->offset, COMM_BYTES);
	else if (task->name_is_firm && task->name.length <= COMM_BYTES)
		memcpy(memset(task->comm, 0, COMM_BYTES), task->name.data, task->name.length);
}
