#include "report/stalls.h"

#include "analyses/why/explain.h"

enum { MOST_FROM_FINDINGS = 8, MOST_FROM_TASKS = MOST_STALLS - MOST_FROM_FINDINGS };

struct candidate {
	struct stall stall;
	int64_t weight;
};

static struct stall stall_of(const struct interval *interval)
{
	return (struct stall){interval->task, interval->start_ns,
			      interval->end_ns - interval->start_ns, interval->cpu, interval};
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	if (a->stall.start_ns != b->stall.start_ns)
		return COMPARE(a->stall.start_ns, b->stall.start_ns);
	return COMPARE(a->stall.task ? a->stall.task->index : 0,
		       b->stall.task ? b->stall.task->index : 0);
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
		if (other->task == stall.task && other->start_ns == stall.start_ns &&
		    other->duration_ns == stall.duration_ns)
			return;
	ARRAY_PUSH(*stalls, stall);
}

// Each further stall of a task counts for less, so that one task does not fill the list.
static void add_longest(stall_list *stalls, const struct census *census, const struct cast *cast)
{
	ARRAY(struct candidate) candidates = {0};

	ARRAY_EACH(task, census->by_task) {
		for (int k = 0; task->longest && k < STALLS_KEPT_PER_TASK; k++) {
			struct stall stall = stall_of(&task->longest[k]);

			if (stall.duration_ns && cast_find(cast, stall.task) != CAST_HIDDEN)
				ARRAY_PUSH(candidates,
					   (struct candidate){stall, stall.duration_ns / (k + 1)});
		}
	}
	sort_items(candidates.items, candidates.count, sizeof(struct candidate),
		   compare_candidates);
	for (size_t i = 0; i < MIN(candidates.count, MOST_FROM_TASKS); i++)
		add_once(stalls, candidates.items[i].stall);
	free(candidates.items);
}

static struct stall stall_of_finding(const struct census *census, const struct table *findings,
				     size_t row)
{
	int64_t tid = table_cell(findings, row, "tid").number;
	int64_t cpu = table_cell(findings, row, "cpu").number;
	struct stall found = {
		tid == UNKNOWN ? NULL : task_set_find(&census->context->model->tasks, (int32_t)tid),
		table_cell(findings, row, "start_ns").number,
		table_cell(findings, row, "duration_ns").number,
		cpu == UNKNOWN ? NO_ID : (int32_t)cpu,
	};

	ARRAY_EACH(task, census->by_task) {
		for (int k = 0; task->longest && k < STALLS_KEPT_PER_TASK; k++) {
			struct stall kept = stall_of(&task->longest[k]);

			if (kept.duration_ns && kept.task->tid == tid &&
			    kept.start_ns == found.start_ns &&
			    kept.duration_ns == found.duration_ns)
				return kept;
		}
	}
	return found;
}

stall_list page_stalls_choose(const struct census *census, const struct cast *cast,
			      const struct result *result)
{
	const struct table *findings = result_find_table(result, "findings");
	stall_list stalls = {0};

	for (size_t row = 0; findings && row < MIN(findings->row_count, MOST_FROM_FINDINGS);
	     row++) {
		struct stall stall = stall_of_finding(census, findings, row);

		if (stall.start_ns != UNKNOWN && stall.duration_ns > 0)
			add_once(&stalls, stall);
	}
	add_longest(&stalls, census, cast);
	sort_items(stalls.items, stalls.count, sizeof(struct stall), compare_stalls);
	return stalls;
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

struct error *page_stalls_explain(const stall_list *stalls, struct context *context,
				  struct result *result)
{
	struct interval intervals[MOST_STALLS];
	struct result explained[MOST_STALLS] = {0};
	struct explain_request request = {intervals};

	ARRAY_EACH(stall, *stalls)
		if (stall->interval)
			intervals[request.count++] = *stall->interval;

	size_t count = request.count;
	struct error *err = count ? stalls_explain(context, &request, explained) : NULL;

	if (!err) {
		add_stacked(result, &stall_table, "stalls", "Worst stalls", explained, count);
		add_stacked(result, &stall_explanation_table, "stall_text", NULL, explained, count);
		add_stacked(result, &stall_causes_table, "stall_causes", NULL, explained, count);
		add_stacked(result, &stall_chain_table, "stall_chain", NULL, explained, count);
	}
	for (size_t i = 0; i < count; i++)
		result_deinit(&explained[i]);
	return err;
}
