#include "causes/common/culprits.h"

void culprits_deinit(struct culprits *culprits)
{
	free(culprits->rows.items);
}

void culprits_add(struct culprits *culprits, const struct naming *naming, const struct task *task,
		  int64_t ns)
{
	ARRAY_PUSH(culprits->rows, (struct culprit){task, naming_label(naming, task), ns,
						    naming_merges(naming, task)});
}

static int compare_keys(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	int order = str_compare(a->name, b->name);

	return order || (a->merges && b->merges)
		       ? order
		       : COMPARE(task_id_of(a->task), task_id_of(b->task));
}

static int compare_amounts(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : compare_keys(a, b);
}

void culprits_rank(struct culprits *culprits)
{
	struct culprit *rows = culprits->rows.items;
	size_t kept = 0;

	sort_items(rows, culprits->rows.count, sizeof(*rows), compare_keys);
	ARRAY_EACH(row, culprits->rows) {
		if (!kept || compare_keys(&rows[kept - 1], row) != 0) {
			rows[kept++] = *row;
			continue;
		}
		accumulate(&rows[kept - 1].ns, row->ns);
		if (rows[kept - 1].task != row->task)
			rows[kept - 1].task = NULL;
	}
	culprits->rows.count = kept;
	sort_items(rows, kept, sizeof(*rows), compare_amounts);
}
