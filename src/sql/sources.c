#include "sql/sources.h"

#include "export/parquet/intervals.h"
#include "model/writer.h"
#include "trace/field_text.h"

#define COLUMN(index) ((column_set)1 << (index))

void scan_deinit(struct scan *scan)
{
	ARRAY_EACH(condition, scan->conditions)
		free(condition->texts.items);
	free(scan->conditions.items);
	arena_deinit(&scan->arena);
}

static bool holds(const struct condition *condition, const struct column *column, union cell cell)
{
	if (!column_is_text(column))
		return cell.number >= condition->least && cell.number <= condition->most;
	ARRAY_EACH(text, condition->texts)
		if (str_equal(*text, cell.text))
			return true;
	return false;
}

// By the conditions on some of the columns.
static inline bool passes(const struct scan *scan, const union cell *row, column_set columns)
{
	ARRAY_EACH(condition, scan->conditions)
		if (columns & COLUMN(condition->column) &&
		    !holds(condition, &scan->source->spec->columns[condition->column],
			   row[condition->column]))
			return false;
	return true;
}

enum { TIME, CPU, TID, NAME, EVENT, FIELDS, TASK_ID, EVENT_COLUMNS };

static const struct column event_columns[EVENT_COLUMNS] = {
	{"time_ns", COL_TIME}, {"cpu", COL_ID},      {"tid", COL_ID}, {"name", COL_TEXT},
	{"event", COL_TEXT},   {"fields", COL_JSON}, TASK_ID_COLUMN,
};

static const struct table_spec event_table = {"events", TABLE_COLUMNS(event_columns)};

struct event_capture {
	struct context *context;
	struct scan *scan;
	int64_t until_ns;
	bool needs_writer, needs_name;
	struct buffer fields;
};

static bool add_writer(struct event_capture *self, const struct event *ev, union cell *row)
{
	struct context *context = self->context;
	struct task renamed;
	const struct task *task = self->needs_name ? event_writer(context->model, ev, &renamed)
						   : model_current(context->model, ev);

	if (filter_chooses_tasks(context->filter) && !filter_has_task(context->filter, task))
		return false;
	row[TID].number = task ? task->tid : UNKNOWN;
	row[TASK_ID].number = task_id_of(task);
	if (task && self->needs_name)
		row[NAME].text = naming_label(context->naming, task);
	return passes(self->scan, row, COLUMN(TID) | COLUMN(TASK_ID) | COLUMN(NAME));
}

static void on_event(void *state, const struct event *ev)
{
	struct event_capture *self = state;
	struct model *model = self->context->model;
	const struct filter *filter = self->context->filter;
	struct scan *scan = self->scan;
	bool is_timed = !(ev->flags & EVENT_UNTIMED);
	union cell row[EVENT_COLUMNS];

	if (ev->flags & EVENT_SIDEBAND)
		return;
	model->stop |= is_timed && ev->time_ns > self->until_ns;
	row[TIME].number = known_if(is_timed, ev->time_ns);
	row[CPU].number = known_if(ev->cpu != NO_ID, ev->cpu);
	row[EVENT].text = ev->type->name;
	row[NAME].text = row[FIELDS].text = STR_UNKNOWN;
	if (!passes(scan, row, COLUMN(TIME) | COLUMN(CPU) | COLUMN(EVENT)) ||
	    (is_timed && !filter_has_time(filter, ev->time_ns)) ||
	    !filter_has_cpu(filter, ev->cpu) || (self->needs_writer && !add_writer(self, ev, row)))
		return;
	if (scan->columns & COLUMN(FIELDS)) {
		self->fields.length = 0;
		fields_write_json(&self->fields, ev);
		row[FIELDS].text = buffer_view(&self->fields);
	}
	model->stop |= !scan->sink.put(&scan->sink, NULL, row);
}

static struct error *create_capture(struct context *context, void **state)
{
	struct event_capture *self = *state = NEW(struct event_capture);
	struct scan *scan = context->argument;

	*self = (struct event_capture){context, scan, INT64_MAX};
	ARRAY_EACH(condition, scan->conditions)
		if (condition->column == TIME)
			self->until_ns = MIN(self->until_ns, condition->most);
	self->needs_name = scan->columns & COLUMN(NAME) || filter_chooses_tasks(context->filter);
	self->needs_writer = self->needs_name || scan->columns & (COLUMN(TID) | COLUMN(TASK_ID));
	context->request.fields |= (scan->columns & COLUMN(FIELDS)) != 0;
	model_observe(context->model, &(struct observer){self, ALL_KINDS, on_event,
							 .ignores_args = !self->needs_name});
	return NULL;
}

static struct error *finish_capture(UNUSED void *state, UNUSED struct result *result)
{
	return NULL;
}

static void destroy_capture(void *state)
{
	buffer_deinit(&((struct event_capture *)state)->fields);
	free(state);
}

static struct error *read_events(struct job job, struct scan *scan, struct result *result)
{
	static const struct analysis capture = {.manual.name = "events",
						.create = create_capture,
						.finish = finish_capture,
						.destroy = destroy_capture};

	job.analyses = (const struct analysis *const[]){&capture, NULL};
	job.argument = scan;
	return engine_run(&job, result);
}

enum { INTERVAL_NAME = 1, INTERVAL_START = 4, INTERVAL_DURATION };

static bool wants_interval(struct row_sink *sink, const union cell *row)
{
	return passes((const struct scan *)sink, row, ~COLUMN(INTERVAL_NAME));
}

static struct error *read_intervals(struct job job, struct scan *scan, struct result *result)
{
	struct analysis capture = intervals_capture;

	capture.manual.name = "intervals";
	capture.coverage = scheduler_coverage;
	job.analyses = (const struct analysis *const[]){&capture, NULL};
	job.argument = &(struct interval_request){&scan->sink, wants_interval};
	return engine_run(&job, result);
}

const struct source sources[] = {
	{&event_table, ~(COLUMN(TIME) | COLUMN(FIELDS)), read_events},
	{&intervals_table, ~(COLUMN(INTERVAL_START) | COLUMN(INTERVAL_DURATION)), read_intervals},
	{0},
};

const struct source *source_find(const char *name)
{
	for (const struct source *source = sources; source->spec; source++)
		if (!strcmp(source->spec->name, name))
			return source;
	return NULL;
}
