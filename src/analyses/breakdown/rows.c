#include "analyses/breakdown/rows.h"

#include "model/subject.h"

static bool has_rows(void *totals, const struct task *task)
{
	return task_causes_of(totals, task)->rows.count > 0;
}

static int interest_in(const struct model *model, const struct task *task)
{
	return task_is_subject(model, task)    ? 3
	       : task_is_recorder(model, task) ? 0
	       : task_is_kernel_thread(task)   ? 1
					       : 2;
}

static size_t number_of_cgroup(const struct cgroup *cgroup)
{
	return cgroup ? cgroup->index + 1 : 0;
}

// A task's time counts in the cgroup that it was in then.
static struct owner *owner_of_cgroup(struct breakdown *breakdown, const struct cgroup *cgroup)
{
	struct owner *owner = &ARRAY_AT(breakdown->owners, number_of_cgroup(cgroup));
	struct str path = cgroup ? cgroup->path : STR_UNKNOWN;

	owner->group = (struct group){
		.tid = UNKNOWN, .pid = UNKNOWN, .task_id = UNKNOWN, .name = path, .cgroup = path};
	return owner;
}

static void add_task(struct breakdown *breakdown, const struct task *task, size_t group,
		     const struct task_causes *own)
{
	int interest = interest_in(breakdown->context->model, task);

	ARRAY_EACH(sum, own->rows) {
		struct owner *owner = breakdown->by == BY_CGROUP
					      ? owner_of_cgroup(breakdown, sum->cgroup)
					      : &breakdown->owners.items[group];

		accumulate(&owner->ns, sum->ns);
		accumulate(&owner->delay_ns, causes[sum->cause]->is_delay ? sum->ns : 0);
		owner->interest = MAX(owner->interest, interest);
		if (!owner->tasks.count || owner->tasks.items[owner->tasks.count - 1] != task)
			ARRAY_PUSH(owner->tasks, task);
	}
}

// One more than the id of a text, or 0 for none. A detail lives as long as the pass.
static uint32_t detail_id(struct breakdown *breakdown, const char *detail)
{
	if (!detail || !*detail)
		return 0;

	uintptr_t id = (uintptr_t)map_get(&breakdown->detail_ids, (uintptr_t)detail);

	if (!id) {
		id = intern_id(&breakdown->texts, str_from(detail)) + 1;
		map_put(&breakdown->detail_ids, (uintptr_t)detail, (void *)id);
	}
	return (uint32_t)id;
}

static RARE void learn_culprit(struct breakdown *breakdown, struct named_culprit *own,
			       const struct task *task)
{
	const struct context *context = breakdown->context;

	*own = (struct named_culprit){task->original, task_label(context->facts, task),
				      task->original->id, task->index + 1,
				      naming_merges(context->naming, task->original)};
	if (own->merges) {
		uint32_t *shared =
			&ARRAY_AT(breakdown->keys_by_name, intern_id(&breakdown->texts, own->name));

		own->key = *shared = *shared ?: own->key;
	}
}

static const struct named_culprit *culprit_of(struct breakdown *breakdown, const struct task *task)
{
	static const struct named_culprit none = {.id = UNKNOWN};

	if (!task)
		return &none;

	struct named_culprit *own = &ARRAY_AT(breakdown->culprits, task->index);

	if (!own->task)
		learn_culprit(breakdown, own, task);
	return own;
}

// Rows of one culprit, detail, cause and state are one.
static void add_row(struct breakdown *breakdown, const struct cause_row *sum)
{
	const struct named_culprit *culprit = culprit_of(breakdown, sum->culprit);
	uint32_t detail = detail_id(breakdown, sum->detail);
	uint64_t key = map_key_pair(culprit->key, detail);
	uintptr_t latest = (uintptr_t)map_get(&breakdown->latest_rows, key);

	for (size_t at = latest; at; at = breakdown->rows.items[at - 1].earlier) {
		struct cause_row *known = &breakdown->rows.items[at - 1].sum;

		if (known->cause != sum->cause || known->state != sum->state)
			continue;
		cause_row_merge(known, sum);
		if (known->culprit != culprit->task)
			known->culprit = NULL;
		return;
	}
	ARRAY_PUSH(breakdown->rows, (struct breakdown_row){*sum, culprit->id, culprit->name,
							   culprit->merges, (uint32_t)latest});
	breakdown->rows.items[breakdown->rows.count - 1].sum.culprit = culprit->task;
	map_put(&breakdown->latest_rows, key, (void *)breakdown->rows.count);
}

static int compare_keys(const void *left, const void *right)
{
	const struct breakdown_row *a = left, *b = right;
	int order = a->sum.cause != b->sum.cause ? COMPARE(a->sum.cause, b->sum.cause)
						 : COMPARE(a->sum.state, b->sum.state);

	if (!order && a->sum.detail != b->sum.detail)
		order = str_compare(str_from(a->sum.detail), str_from(b->sum.detail));
	if (!order)
		order = COMPARE(a->merges, b->merges);
	if (order)
		return order;
	return a->merges ? str_compare(a->culprit_name, b->culprit_name)
			 : COMPARE(a->culprit_id, b->culprit_id);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct breakdown_row *a = left, *b = right;
	int order = COMPARE(causes[b->sum.cause]->is_delay, causes[a->sum.cause]->is_delay);

	if (!order)
		order = COMPARE(b->cause_ns, a->cause_ns);
	if (!order && a->sum.cause == b->sum.cause)
		order = COMPARE(b->sum.ns, a->sum.ns);
	return order ? order : compare_keys(a, b);
}

void breakdown_gather(struct breakdown *breakdown, const struct owner *owner)
{
	enum { SMALL_MAP = 256 };
	struct cause_totals *totals = cause_totals_of(breakdown->context->facts);

	breakdown->rows.count = 0;
	if (breakdown->latest_rows.capacity > SMALL_MAP)
		map_deinit(&breakdown->latest_rows);
	map_clear(&breakdown->latest_rows);
	ARRAY_EACH(task, owner->tasks)
		ARRAY_EACH(sum, task_causes_of(totals, *task)->rows)
			if (breakdown->by != BY_CGROUP ||
			    number_of_cgroup(sum->cgroup) == owner->number)
				add_row(breakdown, sum);
}

void breakdown_select(struct breakdown *breakdown, const struct owner *owner)
{
	int64_t by_cause[CAUSE_COUNT] = {0};

	breakdown_gather(breakdown, owner);
	ARRAY_EACH(row, breakdown->rows)
		accumulate(&by_cause[row->sum.cause], row->sum.ns);
	ARRAY_EACH(row, breakdown->rows)
		row->cause_ns = by_cause[row->sum.cause];
	sort_items(breakdown->rows.items, breakdown->rows.count, sizeof(struct breakdown_row),
		   compare_sizes);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = left, *b = right;

	if (a->interest != b->interest)
		return COMPARE(b->interest, a->interest);
	return a->delay_ns != b->delay_ns ? COMPARE(b->delay_ns, a->delay_ns)
					  : COMPARE(a->number, b->number);
}

void breakdown_init(struct breakdown *breakdown, struct context *context, enum grouping by)
{
	const struct task_set *tasks = &context->model->tasks;
	CLEANUP(groups_deinit) struct groups groups = {0};
	struct cause_totals *totals = cause_totals_of(context->facts);
	size_t kept = 0;

	*breakdown = (struct breakdown){context, by};
	groups_init_by(&groups, by, tasks, context->filter, has_rows, totals);
	for (size_t i = 0; by != BY_CGROUP && i < groups.rows.count; i++)
		ARRAY_PUSH(breakdown->owners, (struct owner){.group = groups.rows.items[i]});
	ARRAY_EACH(task, tasks->all) {
		const struct group *group = groups.of_task.items[(*task)->index];

		if (group)
			add_task(breakdown, *task, group_index(&groups, group),
				 task_causes_of(totals, *task));
	}
	ARRAY_EACH(owner, breakdown->owners) {
		owner->number = (size_t)(owner - breakdown->owners.items);
		if (owner->tasks.count)
			breakdown->owners.items[kept++] = *owner;
	}
	breakdown->owners.count = kept;
	sort_items(breakdown->owners.items, kept, sizeof(struct owner), compare_owners);
}

void breakdown_deinit(struct breakdown *breakdown)
{
	ARRAY_EACH(owner, breakdown->owners)
		free(owner->tasks.items);
	intern_deinit(&breakdown->texts);
	map_deinit(&breakdown->detail_ids);
	map_deinit(&breakdown->latest_rows);
	free(breakdown->culprits.items);
	free(breakdown->keys_by_name.items);
	free(breakdown->owners.items);
	free(breakdown->rows.items);
}
