#include "analyses/breakdown/rows.h"

#include "base/intern.h"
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

// A task's time counts in the cgroup that it was in then.
static size_t owner_of_cgroup(struct breakdown *breakdown, const struct cgroup *cgroup)
{
	size_t index = cgroup ? cgroup->index + 1 : 0;
	struct str path = cgroup ? cgroup->path : STR_UNKNOWN;

	ARRAY_AT(breakdown->owners, index).group = (struct group){
		.tid = UNKNOWN, .pid = UNKNOWN, .task_id = UNKNOWN, .name = path, .cgroup = path};
	return index;
}

// Rows with the same key are one.
struct row_key {
	uint32_t owner, detail; // the second is one more than the id of its text, or 0
	int64_t culprit; // its task's id, or the id of its name if it merges
	uint8_t cause, state, merges, padding[5];
};

struct row_sums {
	struct cause_totals *totals;
	struct intern texts, keys; // a key's id is the index of its row
};

static uint32_t text_id(struct row_sums *sums, struct str text)
{
	return text.length ? intern_id(&sums->texts, text) + 1 : 0;
}

static void add_row(struct breakdown *breakdown, struct row_sums *sums,
		    const struct breakdown_row *row)
{
	struct row_key key = {(uint32_t)row->owner,
			      text_id(sums, str_from(row->sum.detail)),
			      row->merges ? text_id(sums, row->culprit_name) : row->culprit_id,
			      row->sum.cause,
			      row->sum.state,
			      row->merges};
	uint32_t id = intern_id(&sums->keys, (struct str){(const char *)&key, sizeof(key)});

	if (id == breakdown->rows.count) {
		ARRAY_PUSH(breakdown->rows, *row);
		breakdown->owners.items[row->owner].row_count++;
		return;
	}

	struct cause_row *sum = &breakdown->rows.items[id].sum;

	cause_row_merge(sum, &row->sum);
	if (sum->culprit != row->sum.culprit)
		sum->culprit = NULL;
}

static void add_task(struct breakdown *breakdown, struct context *context, const struct task *task,
		     size_t index, struct row_sums *sums)
{
	int interest = interest_in(context->model, task);

	ARRAY_EACH(sum, task_causes_of(sums->totals, task)->rows) {
		struct breakdown_row row = {
			.sum = *sum,
			.owner = breakdown->by == BY_CGROUP
					 ? owner_of_cgroup(breakdown, sum->cgroup)
					 : index,
			.culprit_name = task_label(context->facts, sum->culprit),
		};
		struct owner *owner = &breakdown->owners.items[row.owner];

		row.sum.culprit = sum->culprit ? sum->culprit->original : NULL;
		row.culprit_id = task_id_of(row.sum.culprit);
		row.merges = sum->culprit && naming_merges(context->naming, row.sum.culprit);
		accumulate(&owner->ns, sum->ns);
		accumulate(&owner->delay_ns, causes[sum->cause]->is_delay ? sum->ns : 0);
		owner->interest = MAX(owner->interest, interest);
		add_row(breakdown, sums, &row);
	}
}

// Of two rows of one owner.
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

// Moves each row to its owner's range.
static void group_rows(struct breakdown *breakdown)
{
	SCOPED_FREE size_t *next = xcalloc(breakdown->owners.count, sizeof(*next));
	struct owner *owners = breakdown->owners.items;
	struct breakdown_row *rows = breakdown->rows.items;

	for (size_t i = 0, first = 0; i < breakdown->owners.count; first += owners[i++].row_count)
		next[i] = owners[i].first_row = first;
	for (size_t i = 0; i < breakdown->owners.count; i++) {
		while (next[i] < owners[i].first_row + owners[i].row_count) {
			struct breakdown_row row = rows[next[i]];
			size_t from = next[i], to = next[row.owner]++;

			rows[from] = rows[to];
			rows[to] = row;
		}
	}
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

static void order_rows(struct breakdown *breakdown, struct owner *owner)
{
	struct breakdown_row *rows = breakdown->rows.items + owner->first_row;
	int64_t by_cause[CAUSE_COUNT] = {0};

	for (size_t i = 0; i < owner->row_count; i++)
		accumulate(&by_cause[rows[i].sum.cause], rows[i].sum.ns);
	for (size_t i = 0; i < owner->row_count; i++)
		rows[i].cause_ns = by_cause[rows[i].sum.cause];
	sort_items(rows, owner->row_count, sizeof(*rows), compare_sizes);
}

static int compare_owners(const void *left, const void *right)
{
	const struct owner *a = left, *b = right;

	if (a->interest != b->interest)
		return COMPARE(b->interest, a->interest);
	return a->delay_ns != b->delay_ns ? COMPARE(b->delay_ns, a->delay_ns)
					  : COMPARE(a->first_row, b->first_row);
}

void breakdown_init(struct breakdown *breakdown, struct context *context, enum grouping by)
{
	const struct task_set *tasks = &context->model->tasks;
	CLEANUP(groups_deinit) struct groups groups = {0};
	struct row_sums sums = {cause_totals_of(context->facts)};
	size_t kept = 0;

	*breakdown = (struct breakdown){.by = by};
	groups_init_by(&groups, by, tasks, context->filter, has_rows, sums.totals);
	for (size_t i = 0; by != BY_CGROUP && i < groups.rows.count; i++)
		ARRAY_PUSH(breakdown->owners, (struct owner){.group = groups.rows.items[i]});
	for (size_t i = 0; i < tasks->all.count; i++)
		if (groups.of_task.items[i])
			add_task(breakdown, context, tasks->all.items[i],
				 group_index(&groups, groups.of_task.items[i]), &sums);
	intern_deinit(&sums.keys);
	intern_deinit(&sums.texts);
	group_rows(breakdown);
	ARRAY_EACH(owner, breakdown->owners) {
		if (!owner->row_count)
			continue;
		order_rows(breakdown, owner);
		breakdown->owners.items[kept++] = *owner;
	}
	breakdown->owners.count = kept;
	sort_items(breakdown->owners.items, kept, sizeof(struct owner), compare_owners);
}

void breakdown_deinit(struct breakdown *breakdown)
{
	free(breakdown->owners.items);
	free(breakdown->rows.items);
}
