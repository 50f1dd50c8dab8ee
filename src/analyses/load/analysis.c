#include "analyses/load/power.h"
#include "base/units.h"
#include "facts/task_totals.h"
#include "model/groups.h"

#define RECORD_LOAD "perf record -a -e sched:sched_switch,power:cpu_frequency,power:cpu_idle"

// Nanoseconds multiplied by kHz, in a million cycles.
#define WEIGHT_OF_A_MEGACYCLE 1e12

static const struct column load_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU", .meaning = MEANS_TRANSIENT},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 5, "seen for"},
	{"active_ns", COL_DURATION, ROLE_COST, 1, "active", .activity = "running",
	 .meaning = MEANS_RUN_TIME_AGAIN},
	{"mcycles", COL_REAL, ROLE_COST, 1, "megacycles"},
	{"mhz", COL_REAL, ROLE_DETAIL, 0, "MHz"},
	{"active_mhz", COL_REAL, ROLE_DETAIL, 2, "at MHz"},
	{"unclocked_ns", COL_DURATION, ROLE_TOTAL, 4, "no frequency"},
	{"active_share", COL_SHARE, ROLE_DETAIL, 3, "of the CPU", .bar = true},
	TASK_ID_COLUMN,
};
static const struct table_spec load_table = {
	"load",
	"Load: each task's cycles on each CPU",
	TABLE_COLUMNS(load_columns),
	.comparison = COMPARED,
	.when_empty = "No task is known to have run.",
	.chart = {CHART_STACKED_BARS, .values = "mcycles", .across = "cpu"},
};

// For a machine without frequencies.
static const struct chart_spec time_chart = {CHART_STACKED_BARS,
					     "Load: each task's time on each CPU",
					     .values = "active_ns", .across = "cpu"};

static const struct column frequency_columns[] = {
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"khz", COL_ID, ROLE_KEY},
	{"mhz", COL_REAL, ROLE_DETAIL, 1, "MHz"},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
};
static const struct table_spec frequencies_table = {
	"frequencies",
	"Each CPU's time at each frequency",
	TABLE_COLUMNS(frequency_columns),
	.chart = {CHART_STACKED_BARS, .labels = "cpu", .values = "duration_ns", .across = "mhz",
		  .limit = CHART_EVERY_LINE},
};

static const struct column idle_columns[] = {
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"state", COL_ID, ROLE_KEY, 1},
	{"entries", COL_COUNT, ROLE_TOTAL, 2},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
};
static const struct table_spec idle_table = {
	"idle_states",
	"Each CPU's time in each idle state",
	TABLE_COLUMNS(idle_columns),
	.chart = {CHART_STACKED_BARS, .values = "duration_ns", .across = "state",
		  .limit = CHART_EVERY_LINE},
};

// The part of the window in which a task was seen.
struct life {
	int64_t first_ns, last_ns;
	bool is_seen;
};

struct load {
	struct context *context;
	struct power power;
	struct usage_set usages; // in nanoseconds
	ARRAY(struct life) polled_lives; // by task

	char gap[64]; // until the pass ends, another thread may change the rest
	ARRAY(struct life) lives; // by task
};

static void life_extend(struct life *life, int64_t first_ns, int64_t last_ns)
{
	life->first_ns = life->is_seen ? MIN(life->first_ns, first_ns) : first_ns;
	life->last_ns = MAX(life->last_ns, last_ns);
	life->is_seen = true;
}

static void on_intervals(void *self, const struct interval_batch *batch)
{
	struct load *load = self;
	const struct filter *filter = load->context->filter;

	for (const struct interval *interval = batch->first; interval < batch->end; interval++) {
		int64_t start_ns = MAX(interval->start_ns, filter->from_ns);
		int64_t end_ns = MIN(interval->end_ns, filter->to_ns);

		if (UNLIKELY(batch->has_cold_tasks))
			ARRAY_PREFETCH(load->lives, interval_ahead(batch, interval, 2)->task_index);
		if (start_ns < end_ns && filter_has_cgroup(filter, interval->cgroup))
			life_extend(&ARRAY_AT(load->lives, interval->task_index), start_ns, end_ns);
	}
}

static void on_interval(void *self, const struct interval *run)
{
	struct load *load = self;
	const struct filter *filter = load->context->filter;
	int64_t start_ns = MAX(run->start_ns, filter->from_ns);
	int64_t end_ns = MIN(run->end_ns, filter->to_ns);

	if (run->state == TASK_RUNNING && start_ns < end_ns && load->power.cpus.count &&
	    filter_has_cgroup(filter, run->cgroup) && filter_has_cpu(filter, run->cpu))
		power_add_cycles(&load->power, start_ns, end_ns,
				 usage_of(&load->usages, run->task_index, run->cpu));
}

static void count_cycles(void *self)
{
	struct load *load = self;

	model_observe(load->context->model, &(struct observer){load, .interval = on_interval});
	power_follow_slices(&load->power);
}

static void on_poll(void *self, const struct event *ev)
{
	struct load *load = self;
	const struct filter *filter = load->context->filter;
	const struct task *task = model_current(load->context->model, ev);

	if (!task || !filter_has_time(filter, ev->time_ns))
		return;
	life_extend(&ARRAY_AT(load->polled_lives, task->index), ev->time_ns, ev->time_ns);
	if (!filter_has_cpu(filter, ev->cpu))
		return;

	// A poll does not say when in its period the task ran, so the period cannot be clipped.
	bool is_inside = filter_has_time(filter, event_int(ev, POLL_SINCE_NS));

	usage_add_poll(usage_of(&load->usages, task->index, ev->cpu),
		       is_inside ? event_int(ev, POLL_ACTIVE_NS) : 0, event_int(ev, POLL_KHZ));
}

static struct error *load_create(struct context *context, void **self)
{
	struct load *load = *self = NEW(struct load);

	load->context = context;
	task_totals_of(context->facts);
	power_init(&load->power, context);
	model_observe(context->model,
		      &(struct observer){load, .kinds = KIND(EV_POLL), .event = on_poll,
					 .intervals = on_intervals});
	model_start_late(
		context->model,
		(struct late_start){KIND(EV_CPU_FREQUENCY) | KIND(EV_CPU_IDLE) | KIND(EV_MARKER),
				    .start = count_cycles, .self = load});
	return NULL;
}

static void load_destroy(void *self)
{
	struct load *load = self;

	power_deinit(&load->power);
	usage_set_deinit(&load->usages);
	free(load->lives.items);
	free(load->polled_lives.items);
	free(load);
}

// A task, or several that naming merges.
struct subject {
	const struct group *group;
	struct life life;
	struct usage total;
};

struct row {
	const struct subject *subject;
	uint32_t task; // makes the order, and so the rounding of sums, the same in every run
	struct usage usage;
};

typedef ARRAY(struct row) row_list;

static int compare_subjects(const struct subject *a, const struct subject *b)
{
	if (a->total.weighted != b->total.weighted)
		return COMPARE(b->total.weighted, a->total.weighted);
	if (a->total.active != b->total.active)
		return COMPARE(b->total.active, a->total.active);
	return a->group->tid != b->group->tid ? COMPARE(a->group->tid, b->group->tid)
					      : COMPARE(a, b);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->subject != b->subject)
		return compare_subjects(a->subject, b->subject);
	return a->usage.cpu != b->usage.cpu ? COMPARE(a->usage.cpu, b->usage.cpu)
					    : COMPARE(a->task, b->task);
}

static bool was_seen(void *self, const struct task *task)
{
	return ARRAY_AT(((struct load *)self)->lives, task->index).is_seen;
}

// A row for each task and CPU. `subjects` has room for every group.
static row_list collect_rows(const struct load *load, const struct groups *groups,
			     struct subject *subjects)
{
	row_list rows = {0};

	for (size_t task = 0; task < groups->of_task.count; task++) {
		const struct group *group = groups->of_task.items[task];

		if (!group)
			continue;
		subjects[group_index(groups, group)].group = group;
		life_extend(&subjects[group_index(groups, group)].life,
			    load->lives.items[task].first_ns, load->lives.items[task].last_ns);
	}
	MAP_EACH(entry, &load->usages.by_key) {
		uint32_t task = (uint32_t)(entry->key >> 32);
		const struct group *group = groups->of_task.items[task];

		if (!group)
			continue;

		struct subject *subject = &subjects[group_index(groups, group)];

		usage_merge(&subject->total, entry->value);
		ARRAY_PUSH(rows, (struct row){subject, task, *(struct usage *)entry->value});
	}
	sort_items(rows.items, rows.count, sizeof(*rows.items), compare_rows);
	return rows;
}

static void add_load_row(const struct load *load, struct table *table, const struct row *row)
{
	const struct usage *usage = &row->usage;
	const struct subject *subject = row->subject;
	double weighted = usage->clocked ? usage->weighted : NAN;
	double active_mhz = weighted / (double)MAX(usage->clocked, 1) / 1000;

	TABLE_ADD(table, CELL_INT(subject->group->tid), CELL_TEXT(subject->group->name),
		  CELL_INT(id_or_unknown(usage->cpu)),
		  CELL_INT(subject->life.last_ns - subject->life.first_ns), CELL_INT(usage->active),
		  CELL_REAL(weighted / WEIGHT_OF_A_MEGACYCLE),
		  CELL_REAL(usage->polls ? usage_polled_mhz(usage) : active_mhz),
		  CELL_REAL(active_mhz), CELL_INT(usage->active - usage->clocked),
		  cell_share(usage->active, context_window_ns(load->context)),
		  CELL_INT(subject->group->task_id));
}

static void describe_load(const struct subject *first, const struct usage *total, bool is_polled,
			  struct result *result)
{
	if (first && first->total.clocked)
		result_remark(
			result, "%.*s used the most: %.1f megacycles in %s, %s of those listed.",
			STR_ARGS(first->group->name), first->total.weighted / WEIGHT_OF_A_MEGACYCLE,
			format_duration(first->total.active).text,
			format_share(first->total.weighted / total->weighted).text);
	if (is_polled && total->active)
		result_remark(result,
			      "These numbers are polled: CPU time comes in whole ticks, and "
			      "goes to the CPU on which each poll found the thread.");
	if (total->clocked && total->clocked < total->active)
		result_warn(result, "%s of the active time has no known frequency, and no cycles",
			    format_share(1 - (double)total->clocked / (double)total->active).text);
	else if (total->active && !total->clocked)
		result_warn(result,
			    "no frequency is known for the active time, so cycles are unknown%s",
			    is_polled ? "; most virtual machines have no cpufreq" : "");
}

static void add_active_time(struct load *load)
{
	const struct task_totals *totals = task_totals_of(load->context->facts);

	for (uint32_t task = 0; task < totals->by_task.count; task++)
		PLACEMENTS_EACH(placement, totals->by_task.items[task].placements)
			if (placement->run_ns)
				accumulate(&usage_of(&load->usages, task, placement->cpu)->active,
					   placement->run_ns);
}

static void add_polled_lives(struct load *load)
{
	ARRAY_EACH(life, load->polled_lives)
		if (life->is_seen)
			life_extend(&ARRAY_AT(load->lives, life - load->polled_lives.items),
				    life->first_ns, life->last_ns);
}

static void add_load(struct load *load, struct result *result)
{
	const struct context *context = load->context;
	const struct trace *trace = context->model->trace;
	struct table *table = result_add_table(result, &load_table);
	CLEANUP(groups_deinit) struct groups groups = {0};
	struct usage total = {0};

	// Such a recording shows when its tasks left a CPU, and not when they got it.
	if (trace->scope == SCOPE_TASKS && !trace->has_half_switches)
		return;
	add_active_time(load);
	add_polled_lives(load);
	table->most_rows = context->most_rows;
	groups_init(&groups, &context->model->tasks, context->filter, was_seen, load);

	SCOPED_FREE struct subject *subjects = xcalloc(groups.rows.count, sizeof(*subjects));
	row_list rows = collect_rows(load, &groups, subjects);

	ARRAY_EACH(row, rows) {
		if (row + 1 < rows.items + rows.count && row[1].subject == row->subject &&
		    row[1].usage.cpu == row->usage.cpu) {
			usage_merge(&row[1].usage, &row->usage);
		} else if (row->usage.active) {
			add_load_row(load, table, row);
			usage_merge(&total, &row->usage);
		}
	}
	if (!total.clocked)
		table->spec.chart = time_chart;
	describe_load(rows.count ? rows.items[0].subject : NULL, &total,
		      trace_has(trace, KIND(EV_POLL)), result);
	free(rows.items);
}

static void add_frequencies(const struct load *load, struct result *result)
{
	struct table *table = result_add_table(result, &frequencies_table);
	residency_list list = power_residencies(&load->power, &load->power.frequencies);
	int64_t window_ns = context_window_ns(load->context), unknown_ns = window_ns;

	ARRAY_EACH(each, list) {
		TABLE_ADD(table, CELL_INT(each->cpu), CELL_INT(each->value),
			  CELL_REAL((double)each->value / 1000), CELL_INT(each->duration_ns),
			  cell_share(each->duration_ns, window_ns));
		unknown_ns -= each->duration_ns;
		if (each + 1 < list.items + list.count && each[1].cpu == each->cpu)
			continue;
		if (unknown_ns > 0)
			TABLE_ADD(table, CELL_INT(each->cpu), CELL_INT(UNKNOWN), CELL_REAL(NAN),
				  CELL_INT(unknown_ns), cell_share(unknown_ns, window_ns));
		unknown_ns = window_ns;
	}
	free(list.items);
}

static void add_idle_states(const struct load *load, struct result *result)
{
	struct table *table = result_add_table(result, &idle_table);
	residency_list list = power_residencies(&load->power, &load->power.idle_states);

	ARRAY_EACH(each, list)
		TABLE_ADD(table, CELL_INT(each->cpu), CELL_INT(each->value),
			  CELL_INT(each->entries), CELL_INT(each->duration_ns),
			  cell_share(each->duration_ns, context_window_ns(load->context)));
	free(list.items);
}

static struct coverage load_coverage(const struct trace *trace)
{
	if (trace_has(trace, KIND(EV_POLL)))
		return (struct coverage){.available = true};
	if (!trace_has(trace, KIND(EV_CPU_FREQUENCY)))
		return (struct coverage){trace_has(trace, KIND(EV_CPU_IDLE)) &&
						 trace->first_ns != UNKNOWN,
					 "cpu_frequency events", RECORD_LOAD};
	if (trace->first_ns == UNKNOWN)
		return (struct coverage){false, "timestamps", RECORD_LOAD};
	if (!trace_has(trace, SWITCH_KINDS))
		return (struct coverage){true, "sched_switch events", RECORD_LOAD};
	return (struct coverage){.available = true};
}

static struct error *load_finish(void *self, struct result *result)
{
	struct load *load = self;
	struct coverage coverage = load_coverage(load->context->model->trace);

	power_finish(&load->power);
	add_load(load, result);
	add_frequencies(load, result);
	add_idle_states(load, result);
	if (coverage.missing)
		result_warn(result, "the trace has no %s; record them with: %s", coverage.missing,
			    coverage.remedy);
	context_warn_of_scope(load->context, result);
	return NULL;
}

static const struct example examples[] = {
	{"load run.data", "Show the tasks that used the most cycles, and each CPU's frequencies."},
	{"load before.data after.data --by-name", "Show two runs, with one task for each name."},
	{"load run.data --table frequencies --format svg -o frequencies.svg",
	 "Draw each CPU's time at each frequency."},
	{0},
};

const struct analysis load_analysis = {
	.manual =
		{
			.name = "load",
			.operands = "[TRACE]",
			.summary = "How many cycles each task used, and at which frequencies",
			.description =
				"For each task and CPU: its active time, its megacycles (that time "
				"multiplied by the CPU's frequency) and the mean frequency. Cycles "
				"compare "
				"between runs whose frequencies differ, where times do not. "
				"Further tables "
				"give each CPU's time at each frequency and in each idle state.\n"
				"A scheduler trace with cpu_frequency events gives exact numbers. "
				"A ferret "
				"trace, from `record --with load` or burrow, gives polled ones and "
				"needs no "
				"privileges.",
			.examples = examples,
			.order = 55,
		},
	.tables = (const struct table_spec *const[]){&load_table, &frequencies_table, &idle_table,
						     NULL},
	.coverage = load_coverage,
	.create = load_create,
	.finish = load_finish,
	.destroy = load_destroy,
};
