#include "report/stalls.h"

#include "analyses/why/explain.h"

enum { FROM_FINDINGS = 8, FROM_OTHER_TASKS = MOST_DETAILS - FROM_FINDINGS - LONGEST_STALLS };

void page_stalls_init(struct page_stalls *stalls, struct context *context)
{
	stalls->context = context;
	stalls->overall = longest_stalls_of(context->facts);
	stalls_of(context->facts);
}

static int compare_stalls(const void *left, const void *right)
{
	const struct interval *a = left, *b = right;

	return COMPARE(interval_ns(b), interval_ns(a)) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->task->index, b->task->index);
}

static bool has_stall(const interval_list *list, const struct task *task, int64_t start_ns)
{
	ARRAY_EACH(stall, *list)
		if (stall->task == task && stall->start_ns == start_ns)
			return true;
	return false;
}

static bool has_name(struct naming *naming, const interval_list *list, const struct task *task)
{
	ARRAY_EACH(stall, *list)
		if (stall->task == task ||
		    (task->name.data &&
		     str_equal(naming_label(naming, stall->task), naming_label(naming, task))))
			return true;
	return false;
}

// So that one task, or one pool of threads, does not fill the list.
static void add_other_tasks(struct page_stalls *stalls, interval_list *list)
{
	size_t most = list->count + FROM_OTHER_TASKS;
	interval_list others = {0};

	ARRAY_EACH(task, stalls->context->model->tasks.all) {
		const struct interval *wait =
			stalls_longest(stalls_of(stalls->context->facts), *task, TASK_WAITING);
		const struct interval *block =
			stalls_longest(stalls_of(stalls->context->facts), *task, TASK_BLOCKED);
		const struct interval *longest =
			interval_ns(block) > interval_ns(wait) ? block : wait;

		if (interval_ns(longest) && filter_has_task(stalls->context->filter, *task))
			ARRAY_PUSH(others, *longest);
	}
	sort_items(others.items, others.count, sizeof(struct interval), compare_stalls);
	ARRAY_EACH(stall, others)
		if (list->count < most && !has_name(stalls->context->naming, list, stall->task))
			ARRAY_PUSH(*list, *stall);
	free(others.items);
}

// The task that a row names in a column of ids.
static const struct task *task_in(const struct picture_scope *scope, const struct table *table,
				  size_t row, const char *column)
{
	int64_t id = table_cell(table, row, column).number;

	ARRAY_EACH(task, scope->first->tasks.all)
		if ((*task)->id == id)
			return *task;
	return NULL;
}

static void involve(const struct picture_scope *scope, struct detail *detail,
		    const struct task *task)
{
	int32_t number = task_number(&scope->index, task);

	for (size_t i = 0; i < detail->task_count; i++)
		if (detail->tasks[i] == number)
			return;
	if (number >= 0 && detail->task_count < TASKS_PER_DETAIL)
		detail->tasks[detail->task_count++] = number;
}

// The one that there is for such an interval, or a new one.
static struct detail *detail_of(struct picture_scope *scope, const struct interval *interval)
{
	struct detail *detail = NULL;

	ARRAY_EACH(each, scope->details)
		if (each->start_ns == interval->start_ns && each->end_ns == interval->end_ns)
			detail = each;
	if (!detail) {
		ARRAY_PUSH(scope->details, (struct detail){.start_ns = interval->start_ns,
							   .end_ns = interval->end_ns,
							   .cpu = interval->cpu});
		detail = &scope->details.items[scope->details.count - 1];
	}
	involve(scope, detail, interval->task);
	return detail;
}

// A finding's interval is a stall if it is the longest of its task in some state.
static void add_finding(struct page_stalls *stalls, struct picture_scope *scope,
			const struct table *findings, size_t row, interval_list *list)
{
	const struct task *task = task_in(scope, findings, row, "task_id");
	int64_t start_ns = table_cell(findings, row, "start_ns").number;
	int64_t duration_ns = table_cell(findings, row, "duration_ns").number;
	int64_t cpu = table_cell(findings, row, "cpu").number;

	if (start_ns == UNKNOWN || duration_ns <= 0)
		return;

	struct interval interval = {.task = task,
				    .cpu = cpu == UNKNOWN ? NO_ID : (int32_t)cpu,
				    .start_ns = start_ns,
				    .end_ns = add_saturating(start_ns, duration_ns)};

	involve(scope, detail_of(scope, &interval),
		task_in(scope, findings, row, "culprit_task_id"));
	for (enum task_state state = TASK_WAITING; task && state < TASK_UNKNOWN; state++) {
		const struct interval *stall =
			stalls_longest(stalls_of(stalls->context->facts), task, state);

		if (stall && stall->start_ns == start_ns && interval_ns(stall) == duration_ns &&
		    !has_stall(list, task, start_ns))
			ARRAY_PUSH(*list, *stall);
	}
}

static void involve_table(const struct picture_scope *scope, struct detail *detail,
			  const struct table *table)
{
	for (size_t row = 0; table && row < MIN(table->row_count, TASKS_PER_DETAIL / 2); row++)
		involve(scope, detail, task_in(scope, table, row, "task_id"));
}

// Stacks the table that `spec` describes, from the result of each stall.
static void add_stacked(struct result *result, const struct table_spec *spec, const char *name,
			const char *title, const struct result *explained, size_t count)
{
	size_t width = spec->column_count + 1;
	SCOPED_FREE struct column *columns = xcalloc(width, sizeof(*columns));
	SCOPED_FREE union cell *cells = xcalloc(width, sizeof(*cells));

	columns[0] = (struct column){"stall", COL_ID, ROLE_KEY};
	memcpy(columns + 1, spec->columns, spec->column_count * sizeof(*columns));

	struct table *stacked =
		result_add_table(result, &(struct table_spec){name, title, .columns = columns,
							      .column_count = width});

	for (size_t i = 0; i < count; i++) {
		const struct table *table = result_find_table(&explained[i], spec->name);

		for (size_t row = 0; table && row < table->row_count; row++) {
			cells[0] = CELL_INT((int64_t)i);
			memcpy(cells + 1, table_row(table, row),
			       spec->column_count * sizeof(*cells));
			table_add_row(stacked, cells, width);
		}
	}
}

struct error *page_stalls_explain(struct page_stalls *stalls, struct picture_scope *scope,
				  struct result *result)
{
	const struct table *findings = result_find_table(result, "findings");
	interval_list list = longest_stalls_list(stalls->overall);
	struct result explained[MOST_DETAILS] = {0};
	struct error *err = NULL;

	add_other_tasks(stalls, &list);
	for (size_t row = 0; findings && row < MIN(findings->row_count, FROM_FINDINGS); row++)
		add_finding(stalls, scope, findings, row, &list);
	sort_items(list.items, list.count, sizeof(struct interval), compare_stalls);
	if (list.count)
		err = stalls_explain(stalls->context,
				     &(struct explain_request){list.items, list.count}, explained);
	add_stacked(result, &stall_table, "stalls", "Stalls", explained, list.count);
	add_stacked(result, &stall_explanation_table, "stall_text", NULL, explained, list.count);
	add_stacked(result, &stall_causes_table, "stall_causes", NULL, explained, list.count);
	add_stacked(result, &stall_chain_table, "stall_chain", NULL, explained, list.count);
	for (size_t i = 0; i < list.count; i++) {
		struct detail *detail = detail_of(scope, &list.items[i]);

		involve_table(scope, detail,
			      result_find_table(&explained[i], stall_chain_table.name));
		involve_table(scope, detail,
			      result_find_table(&explained[i], stall_causes_table.name));
		result_deinit(&explained[i]);
	}
	free(list.items);
	return err;
}
