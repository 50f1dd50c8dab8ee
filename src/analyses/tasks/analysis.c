#include <inttypes.h>

#include "analyses/tasks/report.h"
#include "base/key_sort.h"
#include "base/units.h"
#include "model/subject.h"

static const struct column task_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"pid", COL_ID, ROLE_DETAIL, 9},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"run_ns", COL_DURATION, ROLE_COST, 1, "run", .activity = "running"},
	{"run_edge_ns", COL_DURATION, ROLE_TOTAL},
	{"accounted_ns", COL_DURATION, ROLE_TOTAL, 11, "accounted"},
	{"switch_ins", COL_COUNT, ROLE_TOTAL, 4, "switches"},
	{"voluntary", COL_COUNT, ROLE_TOTAL},
	{"preempted", COL_COUNT, ROLE_TOTAL, 7},
	{"migrations", COL_COUNT, ROLE_TOTAL, 8, "moves"},
	{"waits", COL_COUNT, ROLE_TOTAL, STARTS_AT_WAKE},
	{"wait_ns", COL_DURATION, ROLE_COST, 2, "waited", STARTS_AT_WAKE,
	 .activity = "waiting for a CPU"},
	{"wakeup_wait_ns", COL_DURATION, ROLE_TOTAL, STARTS_AT_WAKE},
	{"preempt_wait_ns", COL_DURATION, ROLE_TOTAL, .meaning = MEANS_FALLBACK_COST},
	{"wait_p50_ns", COL_DURATION, ROLE_DETAIL, 6, "wait p50", STARTS_AT_WAKE, ENDS_AT_WAKE},
	{"wait_p99_ns", COL_DURATION, ROLE_DETAIL, 4, "wait p99", STARTS_AT_WAKE, ENDS_AT_WAKE},
	{"wait_max_ns", COL_DURATION, ROLE_DETAIL, 2, "wait max", STARTS_AT_WAKE},
	{"wait_max_at_ns", COL_TIME, ROLE_DETAIL, 10, "max at"},
	{"open_wait_ns", COL_DURATION, ROLE_COST, STARTS_AT_WAKE, .activity = "waiting for a CPU"},
	{"uncertain_waits", COL_COUNT, ROLE_TOTAL},
	{"sleep_ns", COL_DURATION, ROLE_TOTAL, 9, "asleep", ENDS_AT_WAKE},
	{"blocked_ns", COL_DURATION, ROLE_COST, 5, "blocked", ENDS_AT_WAKE, .activity = "blocked"},
	{"unknown_ns", COL_DURATION, ROLE_TOTAL, .meaning = MEANS_UNKNOWN_TIME},
	{"run_share", COL_SHARE, ROLE_DETAIL, 3, "of one CPU", .bar = true},
	TASK_ID_COLUMN,
	{"cgroup", COL_TEXT},
	{"ppid", COL_ID},
	{"subject", COL_BOOL},
	{"recorder", COL_BOOL},
};
static const struct table_spec tasks_table = {
	"tasks",
	"Tasks",
	TABLE_COLUMNS(task_columns),
	.comparison = COMPARED_AS_TASKS,
	.when_empty = "No task passes the filters.",
	.chart = {CHART_STACKED_BARS, "Each task's time running, waiting for a CPU and blocked",
		  .values = "run_ns wait_ns blocked_ns", .axis = "time"},
};

struct tasks {
	struct context *context;
	struct task_totals *totals;
	enum grouping by;
};

static struct error *tasks_create(struct context *context, void **self)
{
	struct tasks *tasks = *self = NEW(struct tasks);

	*tasks = (struct tasks){context, task_totals_of(context->facts),
				grouping_named(options_text(context->options, "by"))};
	task_totals_add_runtime(tasks->totals);
	return NULL;
}

static struct knowledge knowledge_of(const struct task_totals *collector)
{
	const struct trace *trace = collector->model->trace;
	bool leaves =
		!trace_has(trace, KIND(EV_SLICE)) && collector->leave_states != 1U << LEAVE_UNKNOWN;

	return (struct knowledge){
		.runtime = trace_has(trace, KIND(EV_RUNTIME)),
		.leaves = leaves,
		.waits = leaves || trace_has(trace, WAKE_KINDS),
		.wakes = trace_has(trace, WAKE_KINDS),
		.blocking = leaves && !(collector->leave_states & 1U << LEAVE_VOLUNTARY),
		.cpus = trace->names_cpus,
		.arrivals = trace->scope != SCOPE_TASKS || trace->has_half_switches,
	};
}

static bool is_present(void *self, const struct task *task)
{
	return ARRAY_AT(((struct task_totals *)self)->by_task, task->index).present;
}

static void add_stats(struct task_row *row, const struct task_stats *stats)
{
	if (row->group->tasks == 1) {
		row->stats = stats;
		return;
	}
	if (!row->sum)
		row->stats = row->sum = NEW(struct task_stats);
	task_stats_merge(row->sum, stats);
}

static void report_init(struct tasks_report *report, const struct tasks *tasks)
{
	struct context *context = report->context = tasks->context;
	struct task_totals *collector = tasks->totals;
	struct groups *groups = &report->groups;

	report->collector = collector;
	report->knows = knowledge_of(collector);
	report->window_ns = context_window_ns(context);
	groups_init_by(groups, tasks->by, &context->model->tasks, context->filter, is_present,
		       collector);
	report->rows = xcalloc(groups->rows.count, sizeof(*report->rows));
	report->row_of_group = xcalloc(groups->rows.count, sizeof(*report->row_of_group));
	for (size_t i = 0; i < groups->of_task.count; i++) {
		const struct group *group = groups->of_task.items[i];

		if (!group)
			continue;

		struct task_row *row = &report->rows[group_index(groups, group)];

		row->group = group;
		row->is_subject |=
			task_is_subject(context->model, context->model->tasks.all.items[i]);
		row->has_others |=
			!task_is_recorder(context->model, context->model->tasks.all.items[i]);
		add_stats(row, &collector->by_task.items[i]);
	}
	SORT_BY_KEY(row, report->rows, groups->rows.count, key_rising(row->group->tid));
	SORT_BY_KEY(row, report->rows, groups->rows.count,
		    key_falling(row->stats->state_ns[TASK_RUNNING]));
	for (size_t i = 0; i < groups->rows.count; i++)
		report->row_of_group[group_index(groups, report->rows[i].group)] = i;
}

static void report_deinit(struct tasks_report *report)
{
	for (size_t i = 0; i < report->groups.rows.count; i++) {
		if (report->rows[i].sum)
			histogram_deinit(&report->rows[i].sum->waits);
		free(report->rows[i].sum);
	}
	free(report->rows);
	free(report->row_of_group);
	groups_deinit(&report->groups);
}

static void add_task_row(const struct tasks_report *report, struct table *table,
			 const struct task_row *row)
{
	const struct task_stats *stats = row->stats;
	const struct knowledge *knows = &report->knows;
	bool waits = knows->waits && knows->arrivals, waited = waits && stats->waits.count;
	int64_t run_ns = known_if(knows->arrivals, stats->state_ns[TASK_RUNNING]);
	int64_t wait_ns = stats->state_ns[TASK_WAITING];
	const struct model *model = report->context->model;

	TABLE_ADD(
		table, CELL_INT(row->group->tid), CELL_INT(row->group->pid),
		CELL_TEXT(row->group->name), CELL_INT(run_ns),
		CELL_INT(known_if(knows->arrivals, stats->run_edge_ns)),
		CELL_INT(known_if(knows->runtime, stats->accounted_ns)),
		CELL_INT(known_if(knows->arrivals, stats->switch_ins)),
		CELL_INT(known_if(knows->leaves, stats->voluntary)),
		CELL_INT(known_if(knows->leaves, stats->preempted)),
		CELL_INT(known_if(knows->cpus && knows->arrivals, stats->migrations)),
		CELL_INT(known_if(waits, stats->waits.count)), CELL_INT(known_if(waits, wait_ns)),
		CELL_INT(known_if(waits && knows->wakes, wait_ns - stats->preempt_wait_ns)),
		CELL_INT(known_if(waits && knows->leaves, stats->preempt_wait_ns)),
		CELL_INT(known_if(waited, histogram_percentile(&stats->waits, 500))),
		CELL_INT(known_if(waited, histogram_percentile(&stats->waits, 990))),
		CELL_INT(known_if(waited, stats->waits.max)),
		CELL_INT(known_if(waited, stats->wait_max_at_ns)),
		CELL_INT(known_if(waits, stats->open_wait_ns)),
		CELL_INT(known_if(knows->waits, stats->uncertain_waits)),
		CELL_INT(known_if(knows->leaves && knows->arrivals, stats->state_ns[TASK_ASLEEP])),
		CELL_INT(known_if(knows->blocking && knows->arrivals,
				  stats->state_ns[TASK_BLOCKED])),
		CELL_INT(known_if(knows->waits, stats->state_ns[TASK_UNKNOWN])),
		cell_share(run_ns, report->window_ns), CELL_INT(row->group->task_id),
		CELL_TEXT(row->group->cgroup), CELL_INT(row->group->ppid),
		CELL_INT(known_if(model->subject, row->is_subject)), CELL_INT(!row->has_others));
}

static void add_remarks(const struct tasks_report *report, struct result *result)
{
	const struct task_row *longest = NULL, *open = NULL;
	int64_t uncertain = 0;

	for (const struct task_row *row = report->rows;
	     row < report->rows + report->groups.rows.count; row++) {
		if (row->stats->waits.max > (longest ? longest->stats->waits.max : 0))
			longest = row;
		if (row->stats->open_wait_ns > (open ? open->stats->open_wait_ns : 0))
			open = row;
		uncertain += row->stats->uncertain_waits;
	}
	if (longest)
		result_remark(result, "The longest wait for a CPU was %s, by %.*s, from %s s.",
			      format_duration(longest->stats->waits.max).text,
			      STR_ARGS(longest->group->name),
			      format_time(longest->stats->wait_max_at_ns).text);
	if (open && (!longest || open->stats->open_wait_ns > longest->stats->waits.max)) {
		result_remark(result, "When the trace ended, %.*s had been waiting for %s.",
			      STR_ARGS(open->group->name),
			      format_duration(open->stats->open_wait_ns).text);
		longest = open;
	}
	if (uncertain)
		result_remark(result, "Left out, because events are missing from %s: %s wait%s.",
			      uncertain == 1 ? "it" : "them", format_count(uncertain).text,
			      plural(uncertain));
	if (longest && longest->group->tid != UNKNOWN) {
		SCOPED_FREE char *task = xformat("--task %" PRId64, longest->group->tid);

		context_suggest(report->context, result, "why", task, "What kept it waiting");
	}
}

static struct error *tasks_finish(void *self, struct result *result)
{
	CLEANUP(report_deinit) struct tasks_report report = {0};
	struct tasks *tasks = self;
	struct table *table = result_add_table(result, &tasks_table);
	size_t shown = tasks->context->shown_rows ?: SIZE_MAX;
	struct coverage coverage = scheduler_coverage(tasks->context->model->trace);

	report_init(&report, tasks);
	if (tasks->by == BY_PROCESS)
		table_show_column(table, "pid", "tid");
	else if (tasks->by == BY_CGROUP)
		table_show_column(table, NULL, "tid");
	for (size_t i = 0; i < MIN(report.groups.rows.count, shown); i++)
		add_task_row(&report, table, &report.rows[i]);
	table->rows_left_out = report.groups.rows.count - table->row_count;
	tasks_add_placements(&report, result);
	if (tasks->totals->follows_successors)
		tasks_add_successors(&report, result);
	if (options_has(tasks->context->options, "histogram"))
		tasks_add_wait_histograms(&report, result);
	if (report.knows.arrivals)
		add_remarks(&report, result);
	if (coverage.missing && report.knows.arrivals)
		result_warn(result, "the trace has no wake events, so %s; record them with: %s",
			    report.knows.waits ? "waits are those after a preemption only"
					       : "waits are unknown",
			    coverage.remedy);
	context_warn_of_scope(tasks->context, result);
	return NULL;
}

static const struct option_spec options[] = {
	{"by", "WHAT", "Add up the threads of each process, or the tasks of each cgroup.",
	 GROUPING_CHOICES},
	{"histogram", NULL, "Draw the distribution of each task's waits."},
	{0},
};

const struct analysis tasks_analysis = {
	.manual =
		{
			.name = "tasks",
			.operands = "[TRACE...]",
			.summary = "Who ran where, and who waited how long",
			.description = "For each task: its time running, waiting for a CPU, asleep "
				       "and blocked; "
				       "its context switches and migrations; and the distribution "
				       "of its waits. A "
				       "wait starts at a wakeup or a preemption, and ends when the "
				       "task gets a CPU.\n"
				       "The core map shows on which CPUs each task ran. With "
				       "--task, the table "
				       "successors shows who got the CPU after it.",
			.options = options,
			.examples =
				(const struct example[]){
					{"tasks run.data",
					 "Show the busiest tasks and the core map."},
					{"tasks run.data --sort wait_max --top 5",
					 "Show the five worst waits."},
					{"tasks run.data --task '^audio$'",
					 "Show one task, and who follows it."},
					{"tasks run.data --by-name --format csv -o tasks.csv",
					 "Write every column, with one row for each name."},
					{0},
				},
			.order = 30,
		},
	.tables = (const struct table_spec *const[]){&tasks_table, &placements_table,
						     &successors_table, &waits_table, NULL},
	.coverage = scheduler_coverage,
	.create = tasks_create,
	.finish = tasks_finish,
	.destroy = free,
};
