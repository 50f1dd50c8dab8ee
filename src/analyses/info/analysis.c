#include "analyses/trace_table.h"

#include "analyses/info/machine.h"
#include "base/intern.h"
#include "model/holes.h"

static const struct column type_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
};
static const struct table_spec types_table = {"event_types", "Events", TABLE_COLUMNS(type_columns),
					      .describes_file = true};

static struct word anomaly_word(size_t kind)
{
	return (struct word){kind < ANOMALY_KIND_COUNT ? anomaly_specs[kind].kind : NULL,
			     kind == ANOMALY_LOST_EVENTS ? EVIDENCE_LOSSES : 0};
}

static const struct column anomaly_columns[] = {
	{"kind", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = anomaly_word},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
	{"meaning", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"damage", COL_BOOL},
	{"first", COL_TEXT, .origin = TEXT_VERBATIM},
};
static const struct table_spec anomalies_table = {"anomalies", "Anomalies",
						  TABLE_COLUMNS(anomaly_columns),
						  .describes_file = true, .when_empty = "None."};

static struct word command_word(size_t index)
{
	return (struct word){analyses[index] ? analyses[index]->manual.name : NULL};
}

static const struct column hole_columns[] = {
	{"cpu", COL_ID, ROLE_KEY, 1},
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"unknown_ns", COL_DURATION, ROLE_TOTAL, 1, "unknown"},
	{"holes", COL_COUNT, ROLE_TOTAL, 2},
	{"longest_ns", COL_DURATION, ROLE_DETAIL, 2, "longest"},
	{"from_ns", COL_TIME, ROLE_DETAIL, 1, "from"},
	{"to_ns", COL_TIME, ROLE_DETAIL, 1, "to"},
};
static const struct table_spec holes_table = {"holes", "Unknown time, by CPU and by task",
					      TABLE_COLUMNS(hole_columns), .when_empty = "None.",
					      .needs = "a trace that is not whole"};

static const struct column answer_columns[] = {
	{"command", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_PUBLIC, .words = command_word},
	{"available", COL_BOOL, ROLE_DETAIL, 1},
	{"needs", COL_TEXT, ROLE_DETAIL, 2, .origin = TEXT_PUBLIC},
};
static const struct table_spec answers_table = {
	"answers", "What it can answer", TABLE_COLUMNS(answer_columns), .describes_file = true};

struct info {
	struct context *context;
	bool filtered;
	ARRAY(int64_t) chosen; // by type id, when there is a filter

	// With --task, counts are kept by task index and type id, since a task's name is its last.
	struct map task_counts;
	struct arena arena;
};

static void count_chosen(void *self, const struct event *ev)
{
	struct info *info = self;
	struct filter *filter = info->context->filter;

	if (ev->flags & EVENT_SIDEBAND || !filter_has_time(filter, ev->time_ns) ||
	    !filter_has_cpu(filter, ev->cpu))
		return;
	if (!filter_chooses_tasks(filter)) {
		ARRAY_AT(info->chosen, ev->type->id)++;
		return;
	}

	const struct task *task = model_current(info->context->model, ev);

	if (!task)
		return;

	uint64_t key = map_key_pair(task->index, ev->type->id);
	int64_t *count = map_get(&info->task_counts, key);

	if (!count)
		map_put(&info->task_counts, key, count = ARENA_NEW(&info->arena, int64_t));
	++*count;
}

static void add_up_chosen_tasks(struct info *info)
{
	const struct context *context = info->context;

	MAP_EACH(entry, &info->task_counts)
		if (filter_has_task(context->filter,
				    context->model->tasks.all.items[entry->key >> 32]))
			ARRAY_AT(info->chosen, (uint32_t)entry->key) += *(int64_t *)entry->value;
}

static struct error *info_create(struct context *context, void **self)
{
	struct info *info = *self = NEW(struct info);
	const struct filter *filter = context->filter;

	info->context = context;
	context->request.type_counts = true;
	info->filtered =
		filter_has_window(filter) || filter->cpus.count || filter_chooses_tasks(filter);
	if (info->filtered)
		model_observe(context->model,
			      &(struct observer){info, .kinds = ALL_KINDS, .event = count_chosen,
						 .ignores_args = true});
	return NULL;
}

static void info_destroy(void *self)
{
	struct info *info = self;

	free(info->chosen.items);
	map_deinit(&info->task_counts);
	arena_deinit(&info->arena);
	free(info);
}

// Several types can share a name: one for each stream class, or for each way it was recorded.
static void add_event_types(struct info *info, struct result *result)
{
	struct table *table = result_add_table(result, &types_table);
	CLEANUP(intern_deinit) struct intern names = {0};
	ARRAY(int64_t) counts = {0};
	int64_t total = 0;

	ARRAY_EACH(type, info->context->model->trace->types) {
		int64_t count =
			info->filtered ? ARRAY_AT(info->chosen, (*type)->id) : (*type)->count;

		if (count)
			accumulate(&ARRAY_AT(counts, intern_id(&names, (*type)->name)), count);
		accumulate(&total, count);
	}
	for (uint32_t id = 0; id < counts.count; id++)
		TABLE_ADD(table, CELL_TEXT(intern_text(&names, id)), CELL_INT(counts.items[id]),
			  cell_share(counts.items[id], total));
	free(counts.items);
	table_sort(table, "event", RISING);
	table_sort(table, "count", FALLING);
	if (info->filtered)
		result_remark(result, "The filters apply to the event counts; the rest describes "
				      "the whole trace.");
}

static void add_anomalies(const struct trace *trace, struct result *result)
{
	struct table *table = result_add_table(result, &anomalies_table);

	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++) {
		const struct anomaly_spec *spec = &anomaly_specs[kind];

		if (trace->anomalies[kind].count)
			TABLE_ADD(table, CELL_CSTR(spec->kind),
				  CELL_INT(trace->anomalies[kind].count), CELL_CSTR(spec->meaning),
				  CELL_INT(trace_verdict_of(trace, kind) == HEALTH_DAMAGED),
				  CELL_TEXT(trace->anomalies[kind].first));
	}
}

static void add_hole_row(struct table *table, int64_t cpu, int64_t tid, struct str name,
			 struct unknown_time time)
{
	if (time.holes)
		TABLE_ADD(table, CELL_INT(cpu), CELL_INT(tid), CELL_TEXT(name),
			  CELL_INT(time.total_ns), CELL_INT(time.holes), CELL_INT(time.longest_ns),
			  CELL_INT(time.from_ns), CELL_INT(time.to_ns));
}

static void add_holes(const struct context *context, struct result *result)
{
	const struct model *model = context->model;
	struct table *table = result_add_table(result, &holes_table);

	for (int32_t cpu = 0; (size_t)cpu < model->cpus.count; cpu++)
		add_hole_row(table, cpu, UNKNOWN, STR_UNKNOWN,
			     holes_of_cpu(model, cpu, INT64_MIN, INT64_MAX));
	ARRAY_EACH(task, model->tasks.all)
		add_hole_row(table, UNKNOWN, (*task)->tid, naming_label(context->naming, *task),
			     holes_of_task(model, *task, INT64_MIN, INT64_MAX));
	table_sort(table, "unknown_ns", FALLING);
}

static void add_answers(const struct context *context, struct result *result)
{
	struct table *table = result_add_table(result, &answers_table);
	const struct analysis *best = NULL;

	for (const struct analysis *const *each = analyses; *each; each++) {
		struct coverage coverage = analysis_coverage(*each, context->model->trace);

		TABLE_ADD(table, CELL_CSTR((*each)->manual.name), CELL_INT(coverage.available),
			  CELL_CSTR(coverage.missing ? coverage.remedy : NULL));
		if (coverage.available && strcmp((*each)->manual.name, "info") != 0 &&
		    (!best || (*each)->manual.order < best->manual.order))
			best = *each;
	}
	table_sort(table, "available", FALLING);
	if (best)
		context_suggest(context, result, best->manual.name, "", best->manual.summary);
}

static struct error *info_finish(void *self, struct result *result)
{
	struct info *info = self;

	trace_table_add(info->context, result);
	add_up_chosen_tasks(info);
	add_event_types(info, result);
	add_anomalies(info->context->model->trace, result);
	add_answers(info->context, result);
	if (trace_verdict(info->context->model->trace) != HEALTH_WHOLE)
		add_holes(info->context, result);
	info_add_machine_tables(info->context, result);
	return NULL;
}

const struct analysis info_analysis = {
	.manual =
		{
			.name = "info",
			.operands = "[TRACE...]",
			.summary = "What a trace holds, how healthy it is, and what it can answer",
			.description = "Reads the whole trace, and reports its format, its span, "
				       "its events by "
				       "type, and every anomaly that was met. For each command it "
				       "says whether the "
				       "trace can answer it, and how to record what is missing.",
			.examples =
				(const struct example[]){
					{"info", "Describe ./perf.data."},
					{"info run.data --strict",
					 "Fail if the recording lost events or is damaged."},
					{"info killed.data --formats /sys/kernel/tracing",
					 "Read a killed recording with this kernel's tracepoint "
					 "formats."},
					{0},
				},
			.order = 100,
		},
	.tables = (const struct table_spec *const[]){&trace_table, &types_table, &anomalies_table,
						     &answers_table, &holes_table, &cgroups_table,
						     &settings_table, NULL},
	.create = info_create,
	.finish = info_finish,
	.destroy = info_destroy,
};
