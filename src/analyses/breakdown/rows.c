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

// Rows with the same key are one.
struct row_key {
	int64_t culprit; // its task's id, or the id of its name if it merges
	uint32_t detail; // one more than the id of its text, or 0
	uint8_t cause, state, merges, padding;
};

static uint32_t text_id(struct breakdown *breakdown, struct str text)
{
	return text.length ? intern_id(&breakdown->texts, text) + 1 : 0;
}

// A key's id is the index of its row.
static void add_row(struct breakdown *breakdown, struct intern *keys, const struct cause_row *sum)
{
	const struct context *context = breakdown->context;
	struct breakdown_row row = {*sum, .culprit_name = task_label(context->facts, sum->culprit)};

	row.sum.culprit = sum->culprit ? sum->culprit->original : NULL;
	row.culprit_id = task_id_of(row.sum.culprit);
	row.merges = sum->culprit && naming_merges(context->naming, row.sum.culprit);

	struct row_key key = {row.merges ? text_id(breakdown, row.culprit_name) : row.culprit_id,
			      text_id(breakdown, str_from(sum->detail)), sum->cause, sum->state,
			      row.merges};
	uint32_t id = intern_id(keys, (struct str){(const char *)&key, sizeof(key)});

	if (id == breakdown->rows.count) {
		ARRAY_PUSH(breakdown->rows, row);
		return;
	}

	struct cause_row *known = &breakdown->rows.items[id].sum;

	cause_row_merge(known, &row.sum);
	if (known->culprit != row.sum.culprit)
		known->culprit = NULL;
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

void breakdown_select(struct breakdown *breakdown, const struct owner *owner)
{
	struct cause_totals *totals = cause_totals_of(breakdown->context->facts);
	CLEANUP(intern_deinit) struct intern keys = {0};
	int64_t by_cause[CAUSE_COUNT] = {0};

	breakdown->rows.count = 0;
	ARRAY_EACH(task, owner->tasks)
		ARRAY_EACH(sum, task_causes_of(totals, *task)->rows)
			if (breakdown->by != BY_CGROUP ||
			    number_of_cgroup(sum->cgroup) == owner->number)
				add_row(breakdown, &keys, sum);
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
	free(breakdown->owners.items);
	free(breakdown->rows.items);
}
