#include "analyses/analysis.h"

static const struct column cpu_columns[] = {
	{"cpu", COL_ID, ROLE_KEY, 1},
	{"events", COL_COUNT, ROLE_TOTAL, 1},
	{"share", COL_SHARE, ROLE_DETAIL, 2, "of events"},
	{"busy_ns", COL_DURATION, ROLE_TOTAL, 2, "busy"},
	{"idle_ns", COL_DURATION, ROLE_TOTAL, 3, "idle"},
	{"unknown_ns", COL_DURATION, ROLE_TOTAL, 3, "unknown", .meaning = MEANS_UNKNOWN_TIME},
	{"switches", COL_COUNT, ROLE_TOTAL, 3},
	{"other_ns", COL_DURATION, ROLE_TOTAL, 3, "other tasks"},
	{"busy_share", COL_SHARE, ROLE_DETAIL, 2, "utilisation", .bar = true},
};
static const struct table_spec cpus_table = {
	"cpus",
	"CPUs",
	TABLE_COLUMNS(cpu_columns),
	.comparison = COMPARED,
	.when_empty = "None of the chosen CPUs has events.",
	.chart = {CHART_STACKED_BARS, "How busy each CPU was", .values = "busy_ns other_ns",
		  .muted = "idle_ns unknown_ns", .axis = "time", .limit = CHART_EVERY_LINE},
};

// For a trace that cannot tell busy from idle.
static const struct chart_spec events_chart = {CHART_STACKED_BARS, "Events on each CPU",
					       .values = "events", .limit = CHART_EVERY_LINE};

struct usage {
	int64_t events, busy_ns, idle_ns, switches, other_ns;
};

struct cpus {
	struct context *context;
	ARRAY(struct usage) by_cpu;

	// With --task, usage is kept for each task and CPU, since a task's name is its last.
	bool by_task;
	struct map task_usage;
	struct arena arena;
};

static inline struct usage *usage_on(struct cpus *cpus, int32_t cpu)
{
	return &ARRAY_AT(cpus->by_cpu, cpu);
}

static struct usage *usage_of(struct cpus *cpus, int32_t cpu, const struct task *task)
{
	uint64_t key = map_key_pair(task ? task->index + 1 : 0, (uint32_t)cpu);
	struct usage *usage = map_get(&cpus->task_usage, key);

	if (!usage)
		map_put(&cpus->task_usage, key, usage = ARENA_NEW(&cpus->arena, struct usage));
	return usage;
}

static bool is_counted(const struct cpus *cpus, const struct event *ev)
{
	return !(ev->flags & EVENT_SIDEBAND) && ev->cpu != NO_ID &&
	       filter_has_time(cpus->context->filter, ev->time_ns);
}

// In a window. Without one, the model has counted them.
static void on_events(void *self, const struct batch *batch)
{
	for (const struct event *ev = batch->events; ev < batch->events + batch->count; ev++)
		if (is_counted(self, ev))
			usage_on(self, ev->cpu)->events++;
}

static void on_event_of_task(void *self, const struct event *ev)
{
	struct cpus *cpus = self;

	if (is_counted(cpus, ev))
		usage_of(cpus, ev->cpu, model_current(cpus->context->model, ev))->events++;
}

static void on_span(void *self, const struct cpu_span *span)
{
	struct cpus *cpus = self;
	const struct filter *filter = cpus->context->filter;
	struct usage *usage =
		cpus->by_task ? usage_of(cpus, span->cpu, span->task) : usage_on(cpus, span->cpu);

	usage->switches += span->switched && filter_has_time(filter, span->end_ns);
	if (span->task)
		*(task_is_idle(span->task) ? &usage->idle_ns : &usage->busy_ns) +=
			filter_clip(filter, span->start_ns, span->end_ns);
}

static struct error *cpus_create(struct context *context, void **self)
{
	struct cpus *cpus = *self = NEW(struct cpus);
	bool has_window = filter_has_window(context->filter);

	cpus->context = context;
	cpus->by_task = filter_chooses_tasks(context->filter);
	model_observe(context->model,
		      &(struct observer){cpus, .kinds = ALL_KINDS,
					 .event = cpus->by_task ? on_event_of_task : NULL,
					 .ignores_args = true,
					 .events = cpus->by_task || !has_window ? NULL : on_events,
					 .cpu_span = on_span});
	return NULL;
}

static void cpus_destroy(void *self)
{
	struct cpus *cpus = self;

	free(cpus->by_cpu.items);
	map_deinit(&cpus->task_usage);
	arena_deinit(&cpus->arena);
	free(cpus);
}

static void add_up_chosen_tasks(struct cpus *cpus)
{
	MAP_EACH(entry, &cpus->task_usage) {
		const struct usage *usage = entry->value;
		struct usage *sum = usage_on(cpus, (int32_t)entry->key);
		size_t number = entry->key >> 32;
		bool chosen = number &&
			      filter_has_task(cpus->context->filter,
					      cpus->context->model->tasks.all.items[number - 1]);

		sum->idle_ns += usage->idle_ns;
		*(chosen ? &sum->busy_ns : &sum->other_ns) += usage->busy_ns;
		sum->events += chosen ? usage->events : 0;
		sum->switches += chosen ? usage->switches : 0;
	}
}

static void add_row(struct cpus *cpus, struct table *table, int32_t cpu, int64_t all_events)
{
	const struct trace *trace = cpus->context->model->trace;
	struct usage usage = *usage_on(cpus, cpu);
	int64_t window_ns = context_window_ns(cpus->context);
	bool timed = scheduler_coverage(trace).available;
	int64_t known_ns = usage.busy_ns + usage.idle_ns + usage.other_ns;

	TABLE_ADD(table, CELL_INT(cpu), CELL_INT(usage.events),
		  cell_share(usage.events, all_events), CELL_INT(known_if(timed, usage.busy_ns)),
		  CELL_INT(known_if(timed && trace->scope != SCOPE_TASKS, usage.idle_ns)),
		  CELL_INT(window_ns == UNKNOWN ? UNKNOWN : window_ns - known_ns),
		  CELL_INT(known_if(timed, usage.switches)),
		  CELL_INT(known_if(timed, usage.other_ns)),
		  cell_share(known_if(timed && known_ns, usage.busy_ns), window_ns));
}

static struct coverage cpus_coverage(const struct trace *trace)
{
	struct coverage switches = scheduler_coverage(trace);

	if (trace->events && !trace->names_cpus)
		return (struct coverage){false, "CPU numbers", "perf record -a"};
	return (struct coverage){true, switches.available ? NULL : switches.missing,
				 switches.remedy};
}

static struct error *cpus_finish(void *self, struct result *result)
{
	struct cpus *cpus = self;
	const struct context *context = cpus->context;
	const struct trace *trace = context->model->trace;
	struct table *table = result_add_table(result, &cpus_table);
	struct coverage coverage = cpus_coverage(trace);
	int64_t all_events = 0;

	ARRAY_EACH(cpu, context->model->cpus)
		if (*cpu && !cpus->by_task && !filter_has_window(context->filter))
			usage_on(cpus, (*cpu)->number)->events = (*cpu)->events;
	add_up_chosen_tasks(cpus);
	for (size_t cpu = 0; cpu < cpus->by_cpu.count; cpu++)
		all_events += cpus->by_cpu.items[cpu].events;
	ARRAY_EACH(cpu, context->model->cpus)
		if (*cpu && (*cpu)->has_events && filter_has_cpu(context->filter, (*cpu)->number))
			add_row(cpus, table, (*cpu)->number, all_events);
	if (!cpus->by_task)
		table_remove_column(table, "other_ns");
	if (coverage.missing) {
		table->spec.chart = events_chart;
		result_warn(result,
			    "the trace has no %s, so busy and idle time are unknown; record them "
			    "with: %s",
			    coverage.missing, coverage.remedy);
		return NULL;
	}
	context_warn_of_scope(context, result);
	context_suggest(context, result, "tasks", "", "Who used the CPUs, and who waited for them");
	return NULL;
}

const struct analysis cpus_analysis = {
	.manual =
		{
			.name = "cpus",
			.operands = "[TRACE...]",
			.summary = "How busy each CPU was",
			.description = "For each CPU: its events and their share of the trace, its "
				       "context "
				       "switches, and its time busy, idle and unknown. The three "
				       "times add up to "
				       "the window. Time is unknown before a CPU's first event, "
				       "after its last, and "
				       "wherever events were lost.\n"
				       "With --task, events, switches and busy time are those of "
				       "the chosen tasks, "
				       "and other_ns is the time of all the others.",
			.examples =
				(const struct example[]){
					{"cpus run.data", "Show every CPU."},
					{"cpus run.data --from 1.5s --to 2s --cpu 0,2-5",
					 "Show half a second of five CPUs."},
					{"cpus run.data --task '^hog' --format csv",
					 "Write each CPU's time in the tasks named hog-something "
					 "as CSV."},
					{0},
				},
			.order = 40,
		},
	.tables = (const struct table_spec *const[]){&cpus_table, NULL},
	.coverage = cpus_coverage,
	.create = cpus_create,
	.finish = cpus_finish,
	.destroy = cpus_destroy,
};
