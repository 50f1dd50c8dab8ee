#include "report/cast.h"

#include "model/groups.h"

enum { MOST_MEMBERS = 12000 };

static const struct column cast_columns[] = {{"tid", COL_ID}, {"name", COL_TEXT}};
static const struct table_spec cast_table = {"cast", "Tasks by number",
					     TABLE_COLUMNS(cast_columns)};

struct candidate {
	const struct group *group;
	struct task_census census;
};

static bool is_present(void *census, const struct task *task)
{
	return ARRAY_AT(((struct census *)census)->by_task, task->index).present;
}

// The order of `tasks`, by which the page tells apart rows that share a tid and a name.
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = COMPARE(b->census.run_ns, a->census.run_ns);

	if (!order)
		order = COMPARE(a->group->tid, b->group->tid);
	return order ? order : COMPARE(a->group, b->group);
}

static uint64_t key_of(const struct task *task)
{
	return map_key_pair((uint32_t)task->tid, task->life);
}

void cast_init(struct cast *cast, struct census *census, struct result *result)
{
	const struct task_set *tasks = &census->context->model->tasks;
	struct table *table = result_add_table(result, &cast_table);
	CLEANUP(groups_deinit) struct groups groups = {0};

	*cast = (struct cast){0};
	groups_init(&groups, tasks, census->context->filter, is_present, census);

	size_t count = groups.rows.count;
	SCOPED_FREE struct candidate *candidates = xcalloc(count, sizeof(*candidates));
	int32_t *number_of_group = arena_alloc(&cast->arena, (count + 1) * sizeof(int32_t));

	for (size_t i = 0; i < count; i++)
		candidates[i].group = &groups.rows.items[i];
	for (size_t i = 0; i < groups.of_task.count; i++) {
		if (!groups.of_task.items[i])
			continue;

		size_t index = group_index(&groups, groups.of_task.items[i]);

		task_census_merge(&candidates[index].census, &census->by_task.items[i]);
		map_put(&cast->numbers, key_of(tasks->all.items[i]), &number_of_group[index]);
	}
	sort_items(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t i = 0; i < count; i++) {
		const struct group *group = candidates[i].group;

		number_of_group[group_index(&groups, group)] =
			i < MOST_MEMBERS ? (int32_t)i : CAST_UNLISTED;
		if (i >= MOST_MEMBERS)
			continue;
		ARRAY_PUSH(cast->members,
			   (struct cast_member){candidates[i].census, group->tasks > 1});
		TABLE_ADD(table, CELL_INT(group->tid), CELL_TEXT(group->name));
	}
}

void cast_deinit(struct cast *cast)
{
	free(cast->members.items);
	free(cast->cache.items);
	map_deinit(&cast->numbers);
	arena_deinit(&cast->arena);
}

int32_t cast_find(const struct cast *cast, const struct task *task)
{
	const int32_t *number = map_get(&cast->numbers, key_of(task));

	return number ? *number : CAST_HIDDEN;
}
