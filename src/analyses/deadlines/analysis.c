// `deadlines`: which tasks are periodic, and which of their activations were late.
#include "analyses/diagnosis.h"
#include "causes/common/periodic.h"
#include "model/subject.h"

static const struct column deadline_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"period_ns", COL_DURATION, ROLE_DETAIL, 1, "period"},
	{"deadline_ns", COL_DURATION, ROLE_DETAIL, 2, "deadline"},
	{"activations", COL_COUNT, ROLE_TOTAL, 3},
	{"misses", COL_COUNT, ROLE_COST, 1},
	{"latency_p99_ns", COL_DURATION, ROLE_DETAIL, 5, "latency p99"},
	{"latency_max_ns", COL_DURATION, ROLE_DETAIL, 4, "latency max"},
	{"response_p50_ns", COL_DURATION, ROLE_DETAIL, 3, "response p50"},
	{"response_p99_ns", COL_DURATION, ROLE_DETAIL, 6, "p99"},
	{"response_max_ns", COL_DURATION, ROLE_DETAIL, 2, "max"},
	{"max_at_ns", COL_TIME, ROLE_DETAIL, 7, "max at"},
};
static const struct table_spec deadlines_table = {
	"deadlines",
	"Periodic tasks",
	TABLE_COLUMNS(deadline_columns),
	.comparison = COMPARED,
	.chart = {CHART_RANGES, .labels = "tid name",
		  .values = "response_p50 response_p99 response_max deadline", .axis = "response",
		  .log_scale = true},
	.when_empty = "No task is periodic. To judge one all the same, give --task and --period."};

static const struct column miss_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"release_ns", COL_TIME, ROLE_KEY, 1, "released"},
	{"response_ns", COL_DURATION, ROLE_DETAIL, 1, "response"},
	{"skipped", COL_COUNT, ROLE_TOTAL, 2},
	CAUSE_COLUMN("cause", ROLE_DETAIL),
	{"culprit_tid", COL_ID, ROLE_DETAIL, 3, "culprit tid"},
	{"culprit", COL_TEXT, ROLE_DETAIL, 2},
	{"culprit_task_id", COL_ID},
};
static const struct table_spec misses_table = {"misses", "Late activations",
					       TABLE_COLUMNS(miss_columns)};

static const struct column response_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"release_ns", COL_TIME, ROLE_KEY, 1, "released"},
	{"response_ns", COL_DURATION, ROLE_DETAIL, 1, "response"},
	{"deadline_ns", COL_DURATION, ROLE_DETAIL, 1, "deadline"},
};
static const struct table_spec responses_table = {
	"responses",
	"Response against time",
	TABLE_COLUMNS(response_columns),
	.when_empty = "No task is periodic.",
	.view = VIEW_ON_REQUEST,
	.chart = {CHART_TIME_SERIES, .labels = "tid name", .values = "response",
		  .time = "release_ns", .threshold = "deadline_ns", .limit = 6,
		  .is_preferred = true}};

// Of the first rows, whose responses are listed.
enum { MOST_SERIES = 16 };

struct row {
	const struct periodic_task *own;
	int64_t deadline_ns;
	bool is_subject;
};

typedef ARRAY(struct row) row_list;

static struct error *read_duration(const struct context *context, const char *name, int64_t *out_ns)
{
	TRY(options_duration(context->options, name, out_ns));
	if (options_has(context->options, name) && *out_ns <= 0)
		return error_remedy(error_create(ERR_USAGE, "--%s must be more than 0", name),
				    "Write a duration such as 10ms.");
	return NULL;
}

static struct error *create(struct context *context, void **self)
{
	struct periodic_request *request = &periodic_of(context->facts)->request;

	*self = context;
	request->keeps_series = request->wants_all = true;
	TRY(read_duration(context, "period", &request->period_ns));
	return read_duration(context, "deadline", &request->deadline_ns);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(b->is_subject, a->is_subject);

	if (!order)
		order = COMPARE(b->own->misses, a->own->misses);
	if (!order)
		order = COMPARE(b->deadline_ns != UNKNOWN, a->deadline_ns != UNKNOWN);
	if (!order)
		order = COMPARE(a->own->period_ns, b->own->period_ns);
	return order ? order : COMPARE(a->own->task->id, b->own->task->id);
}

// The kernel's own threads and the recorder are listed only on request.
static row_list choose_rows(struct context *context)
{
	struct periodic *periodic = periodic_of(context->facts);
	row_list rows = {0};

	ARRAY_EACH(task, context->model->tasks.all) {
		const struct periodic_task *own = periodic_find(periodic, *task);

		if (own && filter_has_task(context->filter, *task) &&
		    (filter_chooses_tasks(context->filter) ||
		     !(task_is_kernel_thread(*task) || task_is_recorder(context->model, *task))))
			ARRAY_PUSH(rows, (struct row){own, periodic_deadline_ns(periodic, own),
						      task_is_subject(context->model, *task)});
	}
	sort_items(rows.items, rows.count, sizeof(struct row), compare_rows);
	return rows;
}

#define TASK_CELLS(context, task)                                                                  \
	CELL_INT((task)->id), cell_tid(task), CELL_TEXT(task_label((context)->facts, (task)))

static void add_tables(const struct context *context, const row_list *rows, struct result *result)
{
	struct table *deadlines = result_add_table(result, &deadlines_table);
	struct table *misses = result_add_table(result, &misses_table);
	struct table *responses = result_add_table(result, &responses_table);

	ARRAY_EACH(row, *rows) {
		const struct periodic_task *own = row->own;

		TABLE_ADD(deadlines, TASK_CELLS(context, own->task), CELL_INT(own->period_ns),
			  CELL_INT(row->deadline_ns), CELL_INT(own->activations),
			  CELL_INT(known_if(row->deadline_ns != UNKNOWN, own->misses)),
			  CELL_INT(histogram_percentile(&own->latencies, 990)),
			  CELL_INT(known_if(own->latencies.count, own->latencies.max)),
			  CELL_INT(histogram_percentile(&own->responses, 500)),
			  CELL_INT(histogram_percentile(&own->responses, 990)),
			  CELL_INT(own->responses.max), CELL_INT(own->max_at_ns));
		ARRAY_EACH(miss, own->late_ones)
			TABLE_ADD(misses, TASK_CELLS(context, own->task),
				  CELL_INT(miss->release_ns), CELL_INT(miss->response_ns),
				  CELL_INT(miss->skipped),
				  CELL_CSTR(causes[miss->largest.cause]->name),
				  cell_tid(miss->largest.culprit),
				  CELL_TEXT(task_label(context->facts, miss->largest.culprit)),
				  CELL_INT(task_id_of(miss->largest.culprit)));
		if (own->late > (int64_t)own->late_ones.count)
			result_warn(result,
				    "the table `misses` is cut short; choose a part of the trace "
				    "with --from and --to");
		if (row - rows->items >= MOST_SERIES)
			continue;
		ARRAY_EACH(point, own->series)
			TABLE_ADD(responses, TASK_CELLS(context, own->task),
				  CELL_INT(point->release_ns), CELL_INT(point->response_ns),
				  CELL_INT(row->deadline_ns));
	}
}

static void add_remarks(const struct context *context, const row_list *rows, struct result *result)
{
	const struct row *worst = NULL;
	bool has_relative = false;

	ARRAY_EACH(row, *rows) {
		has_relative |= row->deadline_ns == UNKNOWN;
		worst = !worst && row->own->misses ? row : worst;
	}
	if (has_relative)
		result_remark(result,
			      "A task that sleeps for a relative time has no deadline unless "
			      "--deadline gives it one.");
	if (!worst)
		return;

	const struct periodic_task *own = worst->own;

	result_remark(
		result, "%s missed %s deadline%s: %s activation%s ended late, and %s never began.",
		phrase_task(&(struct prose){context->facts}, own->task).text,
		format_count(own->misses).text, plural(own->misses), format_count(own->late).text,
		plural(own->late), format_count(own->misses - own->late).text);
	context_suggest(
		context, result, "why",
		phrase_why_arguments(own->task, own->max_at_ns + own->responses.max - 1).text,
		"The worst of them");
}

static struct error *finish(void *self, struct result *result)
{
	struct context *context = self;
	row_list rows = choose_rows(context);

	add_tables(context, &rows, result);
	add_remarks(context, &rows, result);
	diagnosis_warn(context, result);
	free(rows.items);
	return NULL;
}

static const struct option_spec options[] = {
	{"period", "TIME", "The period, if it is known or is not found, such as 10ms."},
	{"deadline", "TIME",
	 "How long after its release an activation must end; by default the period."},
	DIAGNOSIS_OPTIONS,
	{0},
};

static const struct example examples[] = {
	{"deadlines run.data", "Find the periodic tasks, and their misses."},
	{"deadlines run.data --task '^mixer$' --deadline 3ms", "Hold one to a tighter deadline."},
	{"deadlines run.data --format svg -o late.svg", "Chart response against time."},
	{0},
};

const struct analysis deadlines_analysis = {
	.manual =
		{
			.name = "deadlines",
			.operands = "[TRACE...]",
			.summary = "Which periodic tasks missed their deadlines, and why",
			.description = "Finds the periodic tasks, from their timers or else their "
				       "wakeups. For "
				       "each it gives the latency from a release to the CPU, the "
				       "response from a "
				       "release to the end of its work, and the misses: releases "
				       "whose work ended "
				       "after the deadline or was never done.\n"
				       "Each late activation comes with the cause and the culprit "
				       "that took most "
				       "of its time.",
			.options = options,
			.examples = examples,
			.order = 24,
		},
	.tables = (const struct table_spec *const[]){&deadlines_table, &misses_table,
						     &responses_table, NULL},
	.coverage = diagnosis_wake_coverage,
	.create = create,
	.finish = finish,
};
