#include "export/parquet/intervals.h"

#include "base/spool.h"
#include "model/groups.h"

static const struct column columns[] = {
	{"tid", COL_ID},    {"name", COL_TEXT},     {"state", COL_TEXT},
	{"cpu", COL_ID},    {"start_ns", COL_TIME}, {"duration_ns", COL_DURATION},
	{"open", COL_BOOL}, TASK_ID_COLUMN,
};

const struct table_spec intervals_table = {"intervals", TABLE_COLUMNS(columns)};

// Rows wait in a spool because a task goes by its last name, here as in the other tables.
struct record {
	int64_t start_ns, duration_ns;
	uint32_t task;
	int32_t cpu : 24;
	uint32_t state : 7, open : 1;
};

struct capture {
	struct context *context;
	const struct interval_request *request;
	struct spool spool;
	struct error *failure;
};

static void make_row(const struct record *record, const struct task *task, struct str name,
		     union cell *row)
{
	const union cell cells[COUNT_OF(columns)] = {CELL_INT(task->tid),
						     CELL_TEXT(name),
						     CELL_CSTR(task_state_name(record->state)),
						     CELL_INT(id_or_unknown(record->cpu)),
						     CELL_INT(record->start_ns),
						     CELL_INT(record->duration_ns),
						     CELL_INT(record->open),
						     CELL_INT(task->id)};

	memcpy(row, cells, sizeof(cells));
}

static bool is_wanted(const struct interval_request *request, const struct record *record,
		      const struct task *task)
{
	union cell row[COUNT_OF(columns)];

	make_row(record, task, STR_UNKNOWN, row);
	return request->wants(request->sink, row);
}

static void on_interval(void *state, const struct interval *interval)
{
	struct capture *self = state;
	const struct filter *filter = self->context->filter;

	if (interval->end_ns < filter->from_ns || interval->start_ns > filter->to_ns ||
	    !filter_has_cpu(filter, interval->cpu) || self->failure)
		return;

	struct record record = {
		.start_ns = MAX(interval->start_ns, filter->from_ns),
		.duration_ns = filter_clip(filter, interval->start_ns, interval->end_ns),
		.task = interval->task->index,
		.cpu = interval->cpu,
		.state = interval->state,
		.open = interval->open || interval->end_ns > filter->to_ns,
	};

	if (self->request->wants && !is_wanted(self->request, &record, interval->task))
		return;
	buffer_write(&self->spool.pending, &record, sizeof(record));
	if ((self->failure = spool_end_record(&self->spool)))
		self->context->model->stop = true;
}

static struct error *create(struct context *context, void **state)
{
	struct capture *self = *state = NEW(struct capture);

	self->context = context;
	self->request = context->argument;
	model_observe(context->model, &(struct observer){.self = self, .interval = on_interval});
	return NULL;
}

static bool is_not_idle(UNUSED void *context, const struct task *task)
{
	return !task_is_idle(task);
}

static void add_rows(const struct capture *self, const struct groups *groups, struct str records,
		     struct table *table)
{
	for (struct record record; records.length; records = str_skip(records, sizeof(record))) {
		memcpy(&record, records.data, sizeof(record));

		const struct group *group = groups->of_task.items[record.task];
		const struct task *task = self->context->model->tasks.all.items[record.task];
		union cell row[COUNT_OF(columns)];

		if (!group)
			continue;
		make_row(&record, task, group->name, row);
		table_add_row(table, row, COUNT_OF(row));
	}
}

static struct error *finish(void *state, UNUSED struct result *result)
{
	struct capture *self = state;
	const struct context *context = self->context;
	SCOPED(table) struct table *table = table_create(&intervals_table);
	CLEANUP(groups_deinit) struct groups groups = {0};
	struct str records;

	TRY(TAKE(self->failure));
	if (!scheduler_coverage(context->model->trace).available)
		return NULL;
	table->sink = self->request->sink;
	groups_init(&groups, &context->model->tasks, context->filter, is_not_idle, NULL);
	do {
		TRY(spool_next(&self->spool, &records));
		add_rows(self, &groups, records, table);
	} while (records.length && !table->sink_is_full);
	return NULL;
}

static void destroy(void *state)
{
	struct capture *self = state;

	error_destroy(self->failure);
	spool_deinit(&self->spool);
	free(self);
}

const struct analysis intervals_capture = {
	.manual.name = "export --as parquet",
	.create = create,
	.finish = finish,
	.destroy = destroy,
};
