// `path`: the chain of tasks and causes that set a task's wall time.
#include "analyses/diagnosis.h"
#include "base/utf8.h"
#include "causes/common/critical_path.h"
#include "model/lineage.h"
#include "model/settings.h"

#define WATERFALL(label_columns)                                                                   \
	{                                                                                          \
		CHART_WATERFALL, "The critical path", .labels = (label_columns),                   \
						      .values = "duration", .across = "cause",     \
						      .time = "start_ns", .is_preferred = true     \
	}

static const struct column path_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_DETAIL, 1, .width = 7},
	{"name", COL_TEXT, ROLE_DETAIL, 1, .width = 15, .meaning = MEANS_TASK},
	CAUSE_COLUMN("cause", ROLE_DETAIL),
	{"start_ns", COL_TIME, ROLE_KEY, 1, "start", .width = 16},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "duration", .width = 7},
};
static const struct table_spec path_table = {"path", "The path", TABLE_COLUMNS(path_columns),
					     .view = VIEW_ON_REQUEST,
					     .chart = WATERFALL("tid name")};

static const struct column task_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"duration_ns", COL_DURATION, ROLE_TOTAL, 1, "on the path"},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
	{"command", COL_TEXT, ROLE_DETAIL, 3},
	{"cause", COL_TEXT, ROLE_DETAIL, 2, "mostly", .origin = TEXT_PUBLIC, .words = cause_word},
};
static const struct table_spec tasks_table = {"path_tasks", "Tasks on the path",
					      TABLE_COLUMNS(task_columns)};

static const struct column waterfall_columns[] = {
	{"lane", COL_TEXT, ROLE_KEY, 1, .width = 48},
	{"kind", COL_TEXT, ROLE_DETAIL, 1, .origin = TEXT_PUBLIC},
	{"tid", COL_ID, ROLE_DETAIL, 1},
	{"name", COL_TEXT, ROLE_DETAIL, 1},
	{"start_ns", COL_TIME, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1},
};
static const struct table_spec waterfall_table = {
	"waterfall", NULL, TABLE_COLUMNS(waterfall_columns), .view = VIEW_TIMELINE};

// The path again, with the labels that its chart needs.
static const struct column drawn_columns[] = {
	{"lane", COL_TEXT, ROLE_KEY, 1},
	CAUSE_COLUMN("cause", ROLE_DETAIL),
	{"start_ns", COL_TIME, ROLE_KEY, 1},
	{"duration_ns", COL_DURATION, ROLE_DETAIL, 1},
};
static const struct table_spec drawn_table = {"waterfall", NULL, TABLE_COLUMNS(drawn_columns),
					      .chart = WATERFALL("lane")};

enum { MOST_LANES = 16, LANE_CELLS = 400, LONGEST_LABEL = 120 };

// One task's time on the path.
struct link {
	const struct task *task;
	struct str label; // of its lane; made when it is first needed
	int64_t ns, by_cause[CAUSE_COUNT];
};

struct report {
	struct context *context;
	const struct task *root;
	struct critical_path path;
	int64_t span_ns, by_cause[CAUSE_COUNT];
	ARRAY(struct link) links; // largest first
	ARRAY(uint32_t) places; // by task index: one more than its place in `links`
};

static void report_deinit(struct report *report)
{
	free(report->path.steps.items);
	free(report->links.items);
	free(report->places.items);
}

static struct error *create(struct context *context, void **self)
{
	*self = context;
	critical_path_prepare(context->facts);
	return NULL;
}

static const struct task *task_of(const struct report *report, const struct path_step *step)
{
	return report->context->model->tasks.all.items[step->task];
}

static int compare_links(const void *left, const void *right)
{
	const struct link *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->task->id, b->task->id);
}

static void add_up(struct report *report)
{
	ARRAY_EACH(step, report->path.steps) {
		uint32_t *place = &ARRAY_AT(report->places, step->task);
		int64_t ns = path_step_ns(&report->path, step);

		if (!*place) {
			ARRAY_PUSH(report->links, (struct link){.task = task_of(report, step)});
			*place = (uint32_t)report->links.count;
		}
		report->links.items[*place - 1].ns += ns;
		report->links.items[*place - 1].by_cause[step->cause] += ns;
		report->by_cause[step->cause] += ns;
		report->span_ns += ns;
	}
	sort_items(report->links.items, report->links.count, sizeof(struct link), compare_links);
	ARRAY_EACH(link, report->links)
		report->places.items[link->task->index] =
			(uint32_t)(link - report->links.items) + 1;
}

static size_t main_cause(const struct link *link)
{
	size_t most = 0;

	for (size_t cause = 1; cause < CAUSE_COUNT; cause++)
		most = link->by_cause[cause] > link->by_cause[most] ? cause : most;
	return most;
}

static struct str command_of(const struct model *model, const struct task *task)
{
	struct str stored = task_command(model, task);

	return stored.length ? stored : task_leader(&model->tasks, task)->program;
}

static void add_steps(const struct report *report, struct table *table)
{
	const struct context *context = report->context;

	for (size_t i = 0; i < report->path.steps.count && !table->sink_is_full; i++) {
		const struct path_step *step = &report->path.steps.items[i];
		const struct task *task = task_of(report, step);

		TABLE_ADD(table, CELL_INT(task->id), cell_tid(task),
			  CELL_TEXT(task_label(context->facts, task)),
			  CELL_CSTR(causes[step->cause]->name), CELL_INT(step->start_ns),
			  CELL_INT(path_step_ns(&report->path, step)));
	}
}

static struct link *link_of(const struct report *report, const struct path_step *step)
{
	return &report->links.items[report->places.items[step->task] - 1];
}

// "372 cc1 -O2 main.c". Threads share their command, so one that leads no process goes by its name.
static struct str label_of(const struct report *report, struct link *link, struct result *result)
{
	if (link->label.data)
		return link->label;

	const struct model *model = report->context->model;
	struct str text = command_of(model, link->task);
	size_t folders = 0;

	for (size_t i = 0; i < text.length && text.data[i] != ' '; i++)
		folders = text.data[i] == '/' ? i + 1 : folders;
	if (folders < text.length && task_leader(&model->tasks, link->task) == link->task)
		text = (struct str){text.data + folders, text.length - folders};
	else
		text = task_label(report->context->facts, link->task);
	text = text.data ? utf8_fit(text, LONGEST_LABEL) : STR("");
	link->label = arena_format(&result->arena, "%d %.*s", link->task->tid, STR_ARGS(text));
	return link->label;
}

// Each cell shows the step that its middle falls in. Adds those of the largest links, or the rest.
static void add_cells(const struct report *report, struct result *result, struct table *table,
		      bool of_largest)
{
	const struct path_step *step = report->path.steps.items;
	int64_t start_ns = step->start_ns, cell_ns = report->span_ns / LANE_CELLS + 1;

	for (int64_t at_ns = 0, ns; at_ns < report->span_ns; at_ns += ns) {
		ns = MIN(cell_ns, report->span_ns - at_ns);
		while (step->start_ns + path_step_ns(&report->path, step) <=
		       start_ns + at_ns + ns / 2)
			step++;

		struct link *link = link_of(report, step);

		if (of_largest !=
		    (link - report->links.items < MOST_LANES && link->ns >= report->span_ns / 100))
			continue;
		TABLE_ADD(table,
			  CELL_TEXT(of_largest ? label_of(report, link, result) : STR("others")),
			  CELL_CSTR(task_state_name(step->state)), CELL_INT(UNKNOWN),
			  CELL_TEXT(STR_UNKNOWN), CELL_INT(start_ns + at_ns), CELL_INT(ns));
	}
}

// The largest links get a lane each, in the order in which they begin.
static void add_text_waterfall(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &waterfall_table);

	TABLE_ADD(table, CELL_CSTR("stall"), CELL_CSTR("stall"), CELL_INT(UNKNOWN),
		  CELL_TEXT(STR_UNKNOWN), CELL_INT(report->path.steps.items->start_ns),
		  CELL_INT(report->span_ns));
	add_cells(report, result, table, true);
	add_cells(report, result, table, false);
}

static void add_drawn_waterfall(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &drawn_table);

	ARRAY_EACH(step, report->path.steps)
		TABLE_ADD(table, CELL_TEXT(label_of(report, link_of(report, step), result)),
			  CELL_CSTR(causes[step->cause]->name), CELL_INT(step->start_ns),
			  CELL_INT(path_step_ns(&report->path, step)));
}

// Unless a table is asked for, text and charts show a waterfall in place of the steps.
static void add_path(const struct report *report, struct result *result)
{
	const struct context *context = report->context;
	const char *format = options_text(context->options, "format");
	bool is_drawn = format && !strcmp(format, "svg");

	if (options_has(context->options, "table") || !(context->for_people || is_drawn)) {
		add_steps(report, context->for_people ? result_add_table(result, &path_table)
						      : result_stream_table(result, &path_table));
		return;
	}
	result_add_table(result, &path_table);
	(is_drawn ? add_drawn_waterfall : add_text_waterfall)(report, result);
}

static void add_links(const struct report *report, struct result *result)
{
	struct table *table = result_add_table(result, &tasks_table);

	ARRAY_EACH(link, report->links)
		TABLE_ADD(table, CELL_INT(link->task->id), cell_tid(link->task),
			  CELL_TEXT(task_label(report->context->facts, link->task)),
			  CELL_INT(link->ns), cell_share(link->ns, report->span_ns),
			  CELL_TEXT(command_of(report->context->model, link->task)),
			  CELL_CSTR(causes[main_cause(link)]->name));
}

// A delay that is spread over many links may matter more than the largest of them.
static void describe_delay(const struct report *report, struct prose *prose)
{
	size_t most = CAUSE_RUNNING;
	int64_t most_ns = report->span_ns / 4;

	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		if ((causes[cause]->is_delay || cause == CAUSE_UNKNOWN) &&
		    report->by_cause[cause] > most_ns) {
			most = cause;
			most_ns = report->by_cause[cause];
		}
	}
	if (most != CAUSE_RUNNING && report->links.items->by_cause[most] < most_ns / 4 * 3)
		SAY(prose, " Over all its tasks, %s of the path was spent %s.",
		    phrase_percent(most_ns, report->span_ns).text, causes[most]->activity);
}

static void describe(const struct report *report, struct result *result)
{
	const struct link *first = report->links.items;
	struct prose prose = {report->context->facts};
	size_t cause = main_cause(first);

	SAY(&prose, "%s took %s. To shorten that, start with ",
	    phrase_task(&prose, report->root).text, format_duration(report->span_ns).text);
	SAY(&prose, "%s, which has %s of the path (%s) and spent %s of that %s.",
	    first->task == report->root ? "the task itself" : phrase_task(&prose, first->task).text,
	    format_duration(first->ns).text, phrase_percent(first->ns, report->span_ns).text,
	    phrase_percent(first->by_cause[cause], first->ns).text, causes[cause]->activity);
	describe_delay(report, &prose);
	result->opening = arena_copy(&result->arena, buffer_view(&prose.text));
	buffer_deinit(&prose.text);
	context_suggest(report->context, result, "breakdown",
			phrase_format("--task %d", first->task->tid).text, "Where its time went");
}

static struct error *no_root(struct context *context, struct result *result)
{
	struct error *err =
		filter_chooses_tasks(context->filter)
			? error_create(ERR_NO_ANSWER, "no task that passes the filters is seen")
			: error_create(ERR_NO_ANSWER, "the trace does not tell which task it "
						      "was recorded for");

	return error_remedy(err, "Choose one with --task; to list them: %s",
			    context_command(context, result, "tasks", "").data);
}

static struct error *finish(void *self, struct result *result)
{
	struct context *context = self;
	CLEANUP(report_deinit) struct report report = {context, critical_path_root(context->facts)};

	if (report.root)
		TRY(critical_path_find(context->facts, report.root, &report.path));
	if (!report.path.steps.count)
		return no_root(context, result);
	add_up(&report);
	describe(&report, result);
	add_path(&report, result);
	add_links(&report, result);
	diagnosis_warn(context, result);
	return NULL;
}

static const struct option_spec options[] = {DIAGNOSIS_OPTIONS, {0}};

static const struct example examples[] = {
	{"path build.data", "Show what set the wall time of the recorded command."},
	{"path run.data --task 250 --from 1.2s --to 1.3s", "Show it for one request."},
	{"path build.data --format svg -o path.svg", "Draw it."},
	{0},
};

const struct analysis path_analysis = {
	.manual =
		{
			.name = "path",
			.operands = "[TRACE]",
			.summary = "What set the wall time: the critical path",
			.description = "Walks back from the end of a task, or of the recorded "
				       "command, to its "
				       "start. Where it waited for another task or for a lock, the "
				       "path moves to "
				       "that task, across forks, pipes, futexes, sockets and waits "
				       "for children. "
				       "The segments add up to the wall time exactly.\n"
				       "Only what is on the path can shorten it, and the task that "
				       "used the most "
				       "CPU often is not.",
			.options = options,
			.examples = examples,
			.order = 26,
		},
	.tables = (const struct table_spec *const[]){&path_table, &tasks_table, NULL},
	.coverage = diagnosis_wake_coverage,
	.create = create,
	.finish = finish,
	.page.precedes_pictures = true,
};
