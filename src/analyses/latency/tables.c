#include "analyses/latency/tables.h"

#include <inttypes.h>
#include <stdio.h>

#include "model/groups.h"

// The kernel names these; a program names its own markers and probes.
#define KERNEL_NAMES .public_kinds = "syscall irq softirq block lock kvm guest"

static struct word pair_kind_word(size_t kind)
{
	static const unsigned needs[PAIR_KIND_COUNT] = {
		[PAIR_SYSCALL] = EVIDENCE_SYSCALLS, [PAIR_IRQ] = EVIDENCE_INTERRUPTS,
		[PAIR_SOFTIRQ] = EVIDENCE_SOFTIRQS, [PAIR_BLOCK] = EVIDENCE_BLOCK_IO,
		[PAIR_LOCK] = EVIDENCE_LOCKS,       [PAIR_KVM] = EVIDENCE_KVM,
		[PAIR_GUEST] = EVIDENCE_KVM,
	};

	if (kind >= PAIR_KIND_COUNT)
		return (struct word){0};
	// The table `exits` has KVM's, for each vCPU.
	return (struct word){pair_kind_name((enum pair_kind)kind), needs[kind],
			     .overlaps = kind == PAIR_BLOCK, .is_repeated = kind == PAIR_KVM};
}

static const struct column latency_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = pair_kind_word},
	{"name", COL_TEXT, ROLE_KEY, 1, KERNEL_NAMES},
	{"tid", COL_ID, ROLE_KEY, 1},
	{"task", COL_TEXT, ROLE_KEY, 2, .meaning = MEANS_TASK},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
	{"errors", COL_COUNT, ROLE_TOTAL, 4},
	{"total_ns", COL_DURATION, ROLE_COST, 2, "total"},
	{"min_ns", COL_DURATION, ROLE_DETAIL, 11, "min"},
	{"mean_ns", COL_DURATION, ROLE_DETAIL, 8, "mean"},
	{"stddev_ns", COL_DURATION, ROLE_DETAIL, 12, "stddev"},
	{"p50_ns", COL_DURATION, ROLE_DETAIL, 3, "p50"},
	{"p99_ns", COL_DURATION, ROLE_DETAIL, 1, "p99"},
	{"max_ns", COL_DURATION, ROLE_DETAIL, 2, "max"},
	{"max_at_ns", COL_TIME, ROLE_DETAIL, 7, "max at"},
	{"max_tid", COL_ID, ROLE_DETAIL, 9, "max tid"},
	{"unmatched", COL_COUNT, ROLE_TOTAL, 10},
	{"overlapped", COL_COUNT, ROLE_TOTAL},
	{"unfinished", COL_COUNT, ROLE_TOTAL},
	{"wait_ns", COL_DURATION, ROLE_TOTAL, 5, "waiting", STARTS_AT_WAKE},
	{"sleep_ns", COL_DURATION, ROLE_TOTAL, 6, "asleep", ENDS_AT_WAKE},
	{"deliberate", COL_BOOL, ROLE_DETAIL, .meaning = MEANS_DELIBERATE},
	TASK_ID_COLUMN,
	{"max_task_id", COL_ID},
};

#define RANGE_CHART                                                                                \
	{                                                                                          \
		CHART_RANGES, .values = "min_ns p50_ns p99_ns max_ns", .axis = "duration",         \
			      .log_scale = true                                                    \
	}

const struct table_spec latency_table = {"latency",
					 "Latency",
					 TABLE_COLUMNS(latency_columns),
					 .comparison = COMPARED,
					 .when_empty = "No pair passes the filters.",
					 .aside = {"deliberate", "Sleeping on purpose"},
					 .chart = RANGE_CHART};
const struct table_spec sequence_table = {
	"sequence", "From the first event to the last", TABLE_COLUMNS(latency_columns),
	.needs = "--sequence with three events or more", .chart = RANGE_CHART};

static const struct column instance_columns[] = {
	{"kind", COL_TEXT, ROLE_DETAIL, 4, .width = 7, .origin = TEXT_PUBLIC,
	 .words = pair_kind_word},
	{"name", COL_TEXT, ROLE_DETAIL, 1, .width = 18, KERNEL_NAMES},
	{"tid", COL_ID, ROLE_DETAIL, 1, .width = 7},
	{"task", COL_TEXT, ROLE_DETAIL, 3, .width = 15},
	{"start_ns", COL_TIME, ROLE_DETAIL, 1, "start", .width = 16},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1, "took", .width = 7},
	{"run_ns", COL_DURATION, ROLE_DETAIL, 2, "running", .width = 7},
	{"wait_ns", COL_DURATION, ROLE_DETAIL, 2, "waiting", .width = 7, STARTS_AT_WAKE},
	{"sleep_ns", COL_DURATION, ROLE_DETAIL, 2, "asleep", .width = 7, ENDS_AT_WAKE},
	{"cpu", COL_ID, ROLE_DETAIL, 6, "CPU", .width = 3},
	{"result", COL_ID, ROLE_DETAIL},
	{"errno", COL_ID, ROLE_DETAIL, 5, .width = 5},
	{"detail", COL_TEXT, ROLE_DETAIL, 7, .origin = TEXT_SENTENCE},
	{"deliberate", COL_BOOL, ROLE_DETAIL},
	TASK_ID_COLUMN,
};
const struct table_spec worst_table = {
	"worst", "The slowest", TABLE_COLUMNS(instance_columns), .aside = {"deliberate"},
	.chart = {CHART_STACKED_BARS, .labels = "name task", .axis = "time",
		  .values = "run_ns wait_ns", .muted = "sleep_ns"}};
const struct table_spec slowest_table = {"slowest", "The slowest of each name",
					 TABLE_COLUMNS(instance_columns), .needs = "--histogram",
					 .view = VIEW_ON_REQUEST};
const struct table_spec instances_table = {"instances", NULL, TABLE_COLUMNS(instance_columns),
					   .needs = "--each",
					   .when_empty = "No pair passes the filters."};

static const struct column histogram_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = pair_kind_word},
	{"name", COL_TEXT, ROLE_KEY, 1, KERNEL_NAMES},
	{"low_ns", COL_DURATION, ROLE_KEY, 1, "from"},
	{"high_ns", COL_DURATION, ROLE_DETAIL, 1, "to"},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
};
const struct table_spec histogram_table = {"histogram", "Distributions",
					   TABLE_COLUMNS(histogram_columns), .needs = "--histogram",
					   .view = VIEW_HISTOGRAM};

static struct str describe_detail(const struct pair *pair, char *text, size_t size)
{
	enum pair_kind kind = pair->name->kind;

	if (pair->detail == UNKNOWN ||
	    (kind != PAIR_MARKER && kind != PAIR_LOCK && kind != PAIR_BLOCK && kind != PAIR_IRQ))
		return STR_UNKNOWN;
	if (kind == PAIR_LOCK)
		snprintf(text, size, "0x%" PRIx64, (uint64_t)pair->detail);
	else
		snprintf(text, size, "%s %" PRId64,
			 kind == PAIR_BLOCK ? "sector"
			 : kind == PAIR_IRQ ? "irq"
					    : "number",
			 pair->detail);
	return str_from(text);
}

void latency_add_instance(const struct context *context, struct table *table,
			  const struct pair *pair)
{
	struct pair_split split = pair_split(pair, context->model->trace);
	const struct task *task = pair->task;
	char detail[32];

	TABLE_ADD(table, CELL_CSTR(pair_kind_name(pair->name->kind)), CELL_TEXT(pair->name->text),
		  CELL_INT(task ? task->tid : UNKNOWN),
		  CELL_TEXT(task ? naming_label(context->naming, task) : STR_UNKNOWN),
		  CELL_INT(known_if(context->model->start_ns != UNKNOWN, pair->start_ns)),
		  CELL_INT(pair_duration_ns(pair)), CELL_INT(split.run_ns), CELL_INT(split.wait_ns),
		  CELL_INT(split.sleep_ns), CELL_INT(id_or_unknown(pair->cpu)),
		  CELL_INT(pair->result), CELL_INT(pair->failed ? -pair->result : UNKNOWN),
		  CELL_TEXT(describe_detail(pair, detail, sizeof(detail))),
		  CELL_INT(pair->deliberate), CELL_INT(task_id_of(task)));
}

struct row {
	struct latency_stats stats;
	int64_t tid, task_id;
	struct str task;
	bool is_sum; // of several; otherwise the histogram is still the collector's
};

typedef ARRAY(struct row) row_list;

static void rows_deinit(row_list *rows)
{
	ARRAY_EACH(row, *rows)
		if (row->is_sum)
			histogram_deinit(&row->stats.durations);
	free(rows->items);
}

static void row_add(struct row *row, const struct latency_stats *stats)
{
	struct latency_stats first = row->stats;

	if (!first.name) {
		row->stats = *stats;
		return;
	}
	if (!row->is_sum) {
		*row = (struct row){
			.tid = row->tid, .task_id = UNKNOWN, .task = row->task, .is_sum = true};
		latency_stats_merge(&row->stats, &first);
	}
	latency_stats_merge(&row->stats, stats);
}

static bool is_deliberate(const struct latency_stats *stats)
{
	return stats->name->deliberate || stats->deliberate_ns > stats->durations.sum / 2;
}

static int compare_by_name(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = COMPARE(a->stats.name->index, b->stats.name->index);

	if (!order)
		order = COMPARE(a->tid, b->tid);
	return order ? order : str_compare(a->task, b->task);
}

static int compare_by_cost(const void *left, const void *right)
{
	const struct latency_stats *a = left, *b = right;
	int order = COMPARE(is_deliberate(a), is_deliberate(b));

	if (!order)
		order = COMPARE(b->durations.sum, a->durations.sum);
	if (!order)
		order = COMPARE(a->name->kind, b->name->kind);
	if (!order)
		order = str_compare(a->name->text, b->name->text);
	return order ? order : compare_by_name(left, right);
}

static bool any_task(UNUSED void *context, UNUSED const struct task *task)
{
	return true;
}

// Adds up what passes --task, by name and perhaps by task.
static row_list rows_of(const struct latency_report *report, bool per_task)
{
	const struct context *context = report->context;
	CLEANUP(groups_deinit) struct groups groups = {0};
	CLEANUP(intern_deinit) struct intern keys = {0};
	row_list rows = {0};

	groups_init(&groups, &context->model->tasks, context->filter, any_task, NULL);
	ARRAY_EACH(each, report->collector->all) {
		const struct latency_stats *stats = *each;
		const struct group *group =
			stats->task ? groups.of_task.items[stats->task->index] : NULL;

		if ((!group && filter_chooses_tasks(context->filter)) || stats->name->lacks_start ||
		    stats->name->lacks_end)
			continue;
		group = per_task ? group : NULL;

		uint64_t key = map_key_pair(group ? (uint32_t)group_index(&groups, group) + 1 : 0,
					    stats->name->index);
		struct row *row = &ARRAY_AT(
			rows, intern_id(&keys, (struct str){(const char *)&key, sizeof(key)}));

		row->tid = !group ? UNKNOWN
				  : known_if(!row->stats.name || row->tid == stats->task->tid,
					     stats->task->tid);
		row->task_id = group ? stats->task->id : UNKNOWN;
		row->task = group ? group->name : STR_UNKNOWN;
		row_add(row, stats);
	}
	sort_items(rows.items, rows.count, sizeof(struct row),
		   report->keeps_order ? compare_by_name : compare_by_cost);
	return rows;
}

static int64_t rounded(double ns)
{
	return ns < 0x1p63 ? (int64_t)llround(ns) : INT64_MAX;
}

static void add_row(const struct latency_report *report, struct table *table, const struct row *row)
{
	const struct latency_stats *stats = &row->stats;
	const struct histogram *times = &stats->durations;
	int64_t count = times->count;
	bool splits =
		count && !stats->lacks_split && trace_splits_time(report->context->model->trace);

	TABLE_ADD(table, CELL_CSTR(pair_kind_name(stats->name->kind)), CELL_TEXT(stats->name->text),
		  CELL_INT(row->tid), CELL_TEXT(row->task), CELL_INT(count),
		  CELL_INT(known_if(stats->has_results, stats->errors)),
		  CELL_INT(known_if(count, times->sum)), CELL_INT(known_if(count, times->min)),
		  CELL_INT(count ? rounded((double)times->sum / (double)count) : UNKNOWN),
		  CELL_INT(count > 1 ? rounded(sqrt(MAX(stats->squares, 0) / (double)(count - 1)))
				     : UNKNOWN),
		  CELL_INT(histogram_percentile(times, 500)),
		  CELL_INT(histogram_percentile(times, 990)), CELL_INT(known_if(count, times->max)),
		  CELL_INT(known_if(count && report->context->model->start_ns != UNKNOWN,
				    stats->max.start_ns)),
		  CELL_INT(stats->max.task ? stats->max.task->tid : UNKNOWN),
		  CELL_INT(stats->unmatched), CELL_INT(stats->overlapped),
		  CELL_INT(stats->unfinished), CELL_INT(known_if(splits, stats->wait_ns)),
		  CELL_INT(known_if(splits, stats->sleep_ns)), CELL_INT(is_deliberate(stats)),
		  CELL_INT(known_if(!row->is_sum, row->task_id)),
		  CELL_INT(task_id_of(stats->max.task)));
}

static void add_latency(const struct latency_report *report, const row_list *rows,
			const struct table_spec *spec, struct result *result)
{
	struct table *table = result_add_table(result, spec);

	ARRAY_EACH(row, *rows)
		if ((row->stats.name == report->whole) == (spec == &sequence_table))
			add_row(report, table, row);
	if (!report->per_task) {
		table_remove_column(table, "tid");
		table_remove_column(table, "task");
		table_remove_column(table, "task_id");
	}
}

// Returns the slowest that did not sleep on purpose.
static struct pair add_worst(const struct latency_report *report, struct result *result)
{
	struct pair worst = {0};
	const struct latency_collector *collector = report->collector;
	struct table *table = result_add_table(result, &worst_table);
	CLEANUP(slowest_deinit) struct slowest slowest = {0};

	ARRAY_EACH(ranking, collector->slowest)
		for (size_t i = 0; i < COUNT_OF(ranking->of); i++)
			ARRAY_EACH(pair, ranking->of[i])
				if (filter_has_task(collector->filter, pair->task))
					slowest_offer(&slowest, pair, collector->slowest_limit);
	// A chart has one scale, which long sleeps would take for themselves.
	if (str_is(str_from(options_text(report->context->options, "format")), "svg") &&
	    slowest.of[false].count)
		slowest.of[true].count = 0;
	for (size_t i = 0; i < COUNT_OF(slowest.of); i++)
		ARRAY_EACH(pair, slowest.of[i])
			latency_add_instance(report->context, table, pair);
	table_sort(table, "start_ns", RISING);
	table_sort(table, "duration_ns", FALLING);
	ARRAY_EACH(pair, slowest.of[false])
		if (!worst.name || pair_duration_ns(pair) > pair_duration_ns(&worst) ||
		    (pair_duration_ns(pair) == pair_duration_ns(&worst) &&
		     pair->start_ns < worst.start_ns))
			worst = *pair;
	return worst;
}

static void add_slowest(const struct latency_report *report, struct result *result)
{
	struct table *table = result_add_table(result, &slowest_table);
	ARRAY(pair_heap) by_name = {0};

	ARRAY_EACH(stats, report->collector->all)
		ARRAY_EACH(pair, (*stats)->slowest)
			if (filter_has_task(report->collector->filter, pair->task))
				pair_heap_offer(&ARRAY_AT(by_name, pair->name->index), pair,
						SLOWEST_OF_NAME);
	ARRAY_EACH(heap, by_name) {
		ARRAY_EACH(pair, *heap)
			latency_add_instance(report->context, table, pair);
		free(heap->items);
	}
	free(by_name.items);
	table_sort(table, "start_ns", RISING);
	table_sort(table, "duration_ns", FALLING);
}

struct bucket_writer {
	struct table *table;
	const struct pair_name *name;
};

static void add_bucket(void *self, const struct histogram_bucket *bucket)
{
	const struct bucket_writer *writer = self;

	TABLE_ADD(writer->table, CELL_CSTR(pair_kind_name(writer->name->kind)),
		  CELL_TEXT(writer->name->text), CELL_INT(bucket->low), CELL_INT(bucket->high),
		  CELL_INT(bucket->count));
}

static void add_histograms(const struct latency_report *report, struct result *result)
{
	CLEANUP(rows_deinit) row_list rows = rows_of(report, false);
	struct table *table = result_add_table(result, &histogram_table);

	ARRAY_EACH(row, rows)
		histogram_each(&row->stats.durations, add_bucket,
			       &(struct bucket_writer){table, row->stats.name});
}

struct latency_outline latency_add_tables(const struct latency_report *report,
					  struct result *result)
{
	struct latency_outline outline = {0};
	CLEANUP(rows_deinit) row_list rows = rows_of(report, report->per_task);

	add_latency(report, &rows, &latency_table, result);
	if (report->whole)
		add_latency(report, &rows, &sequence_table, result);
	outline.slowest = add_worst(report, result);
	if (report->histogram) {
		add_histograms(report, result);
		add_slowest(report, result);
	}
	ARRAY_EACH(row, rows) {
		if (report->whole && row->stats.name != report->whole)
			continue;
		outline.unmatched += row->stats.unmatched;
		outline.overlapped += row->stats.overlapped;
		outline.unfinished += row->stats.unfinished;
	}
	return outline;
}
