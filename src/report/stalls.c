#include "report/stalls.h"

#include "model/groups.h"

enum { MOST_FROM_WAITS = 10 };

struct candidate {
	struct stall stall;
	int64_t weight;
};

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	if (a->stall.start_ns != b->stall.start_ns)
		return COMPARE(a->stall.start_ns, b->stall.start_ns);
	return COMPARE(a->stall.task->index, b->stall.task->index);
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return compare_candidates(&(struct candidate){*a, a->duration_ns},
				  &(struct candidate){*b, b->duration_ns});
}

static void add_once(stall_list *stalls, struct stall stall)
{
	ARRAY_EACH(other, *stalls)
		if (other->task == stall.task && other->start_ns == stall.start_ns)
			return;
	ARRAY_PUSH(*stalls, stall);
}

// A task's second and third wait count for less, so that one task does not fill the list.
static void add_longest_waits(stall_list *stalls, const struct census *census,
			      const struct cast *cast)
{
	ARRAY(struct candidate) candidates = {0};

	for (size_t i = 0; i < census->by_task.count; i++) {
		const struct task *task = census->context->model->tasks.all.items[i];
		const struct long_wait *waits = census->by_task.items[i].longest;

		if (cast_find(cast, task) == CAST_HIDDEN)
			continue;
		for (int k = 0; k < WAITS_KEPT_PER_TASK && waits[k].duration_ns; k++)
			ARRAY_PUSH(candidates,
				   (struct candidate){{task, waits[k].start_ns,
						       waits[k].duration_ns, waits[k].cpu},
						      waits[k].duration_ns / (k + 1)});
	}
	sort_items(candidates.items, candidates.count, sizeof(struct candidate),
		   compare_candidates);
	for (size_t i = 0; i < MIN(candidates.count, MOST_FROM_WAITS); i++)
		add_once(stalls, candidates.items[i].stall);
	free(candidates.items);
}

stall_list page_stalls_choose(const struct census *census, const struct cast *cast,
			      const struct result *result UNUSED)
{
	stall_list stalls = {0};

	add_longest_waits(&stalls, census, cast);
	sort_items(stalls.items, stalls.count, sizeof(struct stall), compare_stalls);
	return stalls;
}

static const struct column stall_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"state", COL_TEXT, ROLE_DETAIL, 1},
	{"cpu", COL_ID, ROLE_DETAIL, 1, "CPU"},
	{"start_ns", COL_TIME, ROLE_KEY, 1, "from"},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "lasted"},
};
static const struct table_spec stalls_table = {"stalls", "Worst stalls",
					       TABLE_COLUMNS(stall_columns)};

struct error *page_stalls_explain(const stall_list *stalls, struct context *context,
				  struct result *result)
{
	struct table *table = result_add_table(result, &stalls_table);

	ARRAY_EACH(stall, *stalls)
		TABLE_ADD(table, CELL_INT(stall->task->tid),
			  CELL_TEXT(naming_label(context->naming, stall->task)),
			  CELL_CSTR("waiting"), CELL_INT(id_or_unknown(stall->cpu)),
			  CELL_INT(stall->start_ns), CELL_INT(stall->duration_ns));
	return NULL;
}
