// `breakdown`: where each task's, process's or cgroup's time went.
#include "analyses/breakdown/rows.h"
#include "analyses/diagnosis.h"

static const struct column columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"state", COL_TEXT, ROLE_KEY, 5, .origin = TEXT_PUBLIC, .words = state_word,
	 .meaning = MEANS_TRANSIENT},
	CAUSE_COLUMN("cause", ROLE_KEY),
	{"culprit_tid", COL_ID, ROLE_KEY, 6, "culprit tid"},
	{"culprit", COL_TEXT, ROLE_KEY, 2, .meaning = MEANS_CULPRIT},
	{"detail", COL_TEXT, ROLE_KEY, 3, .origin = TEXT_EITHER, .meaning = MEANS_TRANSIENT},
	{"count", COL_COUNT, ROLE_TOTAL, 4},
	{"duration_ns", COL_DURATION, ROLE_COST, 1, "time", STARTS_AT_WAKE, ENDS_AT_WAKE},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
	{"max_ns", COL_DURATION, ROLE_DETAIL, 4, "longest", STARTS_AT_WAKE, ENDS_AT_WAKE},
	{"max_at_ns", COL_TIME, ROLE_DETAIL, 8, "longest at"},
	CERTAINTY_COLUMN,
	{"culprit_task_id", COL_ID},
	{"pid", COL_ID, ROLE_KEY, 1},
	{"cgroup", COL_TEXT, ROLE_KEY},
};
static const struct table_spec breakdown_table = {
	"breakdown",
	"Where the time went",
	TABLE_COLUMNS(columns),
	.comparison = COMPARED_AS_CAUSES,
	.when_empty = "No task passes the filters.",
	.chart = {CHART_STACKED_BARS, "Where the time went, by cause", .labels = "name tid pid",
		  .values = "duration_ns", .across = "cause", .axis = "time"},
};

static const struct column sum_columns[] = {
	TASK_ID_COLUMN,
	{"tid", COL_ID},
	{"pid", COL_ID},
	{"name", COL_TEXT},
	{"cgroup", COL_TEXT},
	{"cause", COL_TEXT, .origin = TEXT_PUBLIC},
	{"duration_ns", COL_DURATION},
};
static const struct table_spec sums_table = {"breakdown_sums", "Where the time went",
					     TABLE_COLUMNS(sum_columns),
					     .comparison = COMPARED_AS_CAUSES};

static struct error *create(struct context *context, void **self)
{
	*self = context;
	TRY(diagnosis_choose_slices(context));
	cause_totals_of(context->facts);
	return NULL;
}

static void add_rows(const struct breakdown *breakdown, const struct owner *owner,
		     struct table *table)
{
	const struct group *group = &owner->group;
	bool is_task = breakdown->by == BY_TASK;

	ARRAY_EACH(row, breakdown->rows) {
		const struct cause_row *sum = &row->sum;

		TABLE_ADD(table, CELL_INT(known_if(is_task, group->task_id)),
			  CELL_INT(known_if(is_task, group->tid)), CELL_TEXT(group->name),
			  CELL_CSTR(task_state_name(sum->state)),
			  CELL_CSTR(causes[sum->cause]->name), cell_tid(sum->culprit),
			  CELL_TEXT(row->culprit_name), CELL_CSTR(sum->detail),
			  CELL_INT(sum->count), CELL_INT(sum->ns), cell_share(sum->ns, owner->ns),
			  CELL_INT(sum->max_ns), CELL_INT(sum->max_at_ns),
			  cell_certainty(sum->is_inferred), CELL_INT(task_id_of(sum->culprit)),
			  CELL_INT(group->pid), CELL_TEXT(group->cgroup));
	}
}

static void add_sums(const struct breakdown *breakdown, const struct owner *owner,
		     struct table *table)
{
	const struct group *group = &owner->group;
	bool is_task = breakdown->by == BY_TASK;

	ARRAY_EACH(row, breakdown->rows)
		if (row == breakdown->rows.items || row->sum.cause != row[-1].sum.cause)
			TABLE_ADD(
				table, CELL_INT(known_if(is_task, group->task_id)),
				CELL_INT(known_if(is_task, group->tid)),
				CELL_INT(known_if(breakdown->by == BY_PROCESS, group->pid)),
				CELL_TEXT(group->name),
				CELL_TEXT(breakdown->by == BY_CGROUP ? group->cgroup : STR_UNKNOWN),
				CELL_CSTR(causes[row->sum.cause]->name), CELL_INT(row->cause_ns));
}

static void count_rows(struct breakdown *breakdown, const struct owner *owner, struct table *table,
		       struct table *sums)
{
	unsigned seen = 0;

	breakdown_gather(breakdown, owner);
	ARRAY_EACH(row, breakdown->rows)
		seen |= CAUSE_BIT(row->sum.cause);
	table->rows_left_out += breakdown->rows.count;
	sums->rows_left_out += (size_t)__builtin_popcount(seen);
}

// `sums` is for a caller that has no room for every row, and otherwise NULL.
static void add_owners(struct breakdown *breakdown, struct table *table, struct table *sums)
{
	if (sums)
		sums->most_rows = table->most_rows;
	ARRAY_EACH(owner, breakdown->owners) {
		if (sums && table_is_full(sums)) {
			count_rows(breakdown, owner, table, sums);
			continue;
		}
		breakdown_select(breakdown, owner);
		if (table_is_full(table))
			table->rows_left_out += breakdown->rows.count;
		else
			add_rows(breakdown, owner, table);
		if (sums)
			add_sums(breakdown, owner, sums);
	}
}

static void suggest_why(struct context *context, struct breakdown *breakdown, struct result *result)
{
	const struct owner *owner = breakdown->owners.items;

	if (!breakdown->owners.count || !owner->delay_ns || breakdown->by != BY_TASK ||
	    owner->group.tid == UNKNOWN)
		return;
	breakdown_select(breakdown, owner);
	context_suggest(
		context, result, "why",
		phrase_why_arguments(owner->group.first, breakdown->rows.items->sum.max_at_ns).text,
		"The worst of the first delay");
}

// For the Parquet export. Each task's rows cannot be added up by cgroup, since tasks move.
static void add_cgroup_table(struct context *context, struct result *result)
{
	struct table *table = result_add_table(result, &breakdown_table);
	CLEANUP(breakdown_deinit) struct breakdown breakdown = {0};

	table->spec.name = "cgroup_breakdown";
	breakdown_init(&breakdown, context, BY_CGROUP);
	add_owners(&breakdown, table, NULL);
	table_remove_column(table, "pid");
}

static struct error *finish(void *self, struct result *result)
{
	struct context *context = self;
	struct table *table = result_add_table(result, &breakdown_table);
	CLEANUP(breakdown_deinit) struct breakdown breakdown = {0};
	bool is_tree = context->for_people && !options_has(context->options, "table") &&
		       !options_has(context->options, "sort");

	breakdown_init(&breakdown, context, grouping_named(options_text(context->options, "by")));
	if (!breakdown.owners.count && options_has(context->options, "slice"))
		return diagnosis_no_slice(context, result);
	table->most_rows = context->most_rows;
	if (!is_tree)
		add_owners(&breakdown, table,
			   table->most_rows ? result_add_table(result, &sums_table) : NULL);
	if (breakdown.by != BY_PROCESS)
		table_remove_column(table, "pid");
	if (breakdown.by != BY_CGROUP)
		table_remove_column(table, "cgroup");
	if (breakdown.by != BY_TASK)
		table_show_column(table, NULL, "tid");
	if (is_tree) {
		table->spec.view = VIEW_ON_REQUEST;
		breakdown_add_tree(&breakdown, result);
	}
	if (options_has(context->options, "cgroup-table") && context->model->tasks.cgroups.count)
		add_cgroup_table(context, result);
	suggest_why(context, &breakdown, result);
	diagnosis_warn(context, result);
	return NULL;
}

static const struct option_spec options[] = {
	{"by", "WHAT", "Add up the threads of each process, or the time in each cgroup.",
	 GROUPING_CHOICES},
	{"slice", "REGEX",
	 "Count only the time inside the markers or functions whose name matches."},
	DIAGNOSIS_OPTIONS,
	{0},
};

static const struct example examples[] = {
	{"breakdown run.data", "Show where the time of the most delayed tasks went."},
	{"breakdown run.data --by cgroup", "Show it for each container."},
	{"breakdown run.data --task 250 --from 1.2s --to 1.3s", "Account for one request."},
	{"breakdown run.data --slice doFrame", "Account for all frames."},
	{"breakdown run.data --format svg -o time.svg", "Chart it."},
	{0},
};

const struct analysis breakdown_analysis = {
	.manual =
		{
			.name = "breakdown",
			.operands = "[TRACE...]",
			.summary = "Where each task's time went, by cause",
			.description =
				"Gives every nanosecond of each task's life one cause: running, "
				"interrupts, another task, a CPU quota, a lock, a disk, memory, a "
				"peer, a "
				"timer or input. Each comes with its culprit, and says whether it "
				"was "
				"measured or inferred. The causes of a state add up to that "
				"state's time "
				"in `tasks`.\n"
				"Text is a short tree with the delays first; --table breakdown and "
				"the "
				"other formats have every row.",
			.options = options,
			.examples = examples,
			.order = 22,
		},
	.tables = (const struct table_spec *const[]){&breakdown_table, NULL},
	.coverage = scheduler_coverage,
	.create = create,
	.finish = finish,
	.page.variants = (const struct page_variant[]){{.suffix = "_process",
							.option = "by",
							.value = "process",
							.has_all_tables = true},
						       {.suffix = "_cgroup",
							.option = "by",
							.value = "cgroup",
							.has_all_tables = true},
						       {0}},
};
