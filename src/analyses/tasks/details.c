// Where each task ran, who followed it, and how long its waits were.
#include "analyses/tasks/report.h"
#include "base/limits.h"

static const struct column placement_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"run_ns", COL_DURATION, ROLE_TOTAL, 1, "run"},
	{"switch_ins", COL_COUNT, ROLE_TOTAL, 1, "switches"},
	{"run_share", COL_SHARE, ROLE_DETAIL, 2, "of the CPU"},
	TASK_ID_COLUMN,
};
const struct table_spec placements_table = {
	"task_cpus",
	"Core map: each task's share of each CPU",
	TABLE_COLUMNS(placement_columns),
	.view = VIEW_GRID,
	.grid = {"cpu", "run_share"},
	.chart = {CHART_HEAT_MAP, .values = "run_share", .across = "cpu",
		  .axis = "share of the CPU"},
};

static const struct column successor_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"next_name", COL_TEXT, ROLE_KEY, 1, "followed by"},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
	{"share", COL_SHARE, ROLE_DETAIL, 2, .bar = true},
	TASK_ID_COLUMN,
};
const struct table_spec successors_table = {
	"successors",
	"Who got the CPU next",
	TABLE_COLUMNS(successor_columns),
	.needs = "--task",
	.chart = {CHART_STACKED_BARS, .values = "count", .across = "next_name", .axis = "switches"},
};

static const struct column wait_columns[] = {
	{"tid", COL_ID, ROLE_KEY, 1},
	{"name", COL_TEXT, ROLE_KEY, 1},
	{"low_ns", COL_DURATION, ROLE_KEY, 1, "from"},
	{"high_ns", COL_DURATION, ROLE_DETAIL, 1, "to"},
	{"count", COL_COUNT, ROLE_TOTAL, 1, STARTS_AT_WAKE},
	TASK_ID_COLUMN,
};
const struct table_spec waits_table = {"wait_histogram", "Waits for a CPU",
				       TABLE_COLUMNS(wait_columns), .needs = "--histogram",
				       .view = VIEW_HISTOGRAM};

// An entry of one of the collector's maps, ready to be sorted and added up.
struct detail {
	size_t row;
	int32_t cpu;
	struct str next_name;
	int64_t amount, switch_ins;
};

typedef ARRAY(struct detail) detail_list;

static int compare_details(const void *left, const void *right)
{
	const struct detail *a = left, *b = right;

	if (a->row != b->row)
		return COMPARE(a->row, b->row);
	return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : str_compare(a->next_name, b->next_name);
}

static int compare_amounts(const void *left, const void *right)
{
	const struct detail *a = left, *b = right;

	return a->row == b->row && a->amount != b->amount ? COMPARE(b->amount, a->amount)
							  : compare_details(a, b);
}

// Keeps a detail of a task that has a row.
static void keep_detail(const struct tasks_report *report, detail_list *details, size_t task_index,
			struct detail detail)
{
	const struct group *group = report->groups.of_task.items[task_index];

	if (!group)
		return;
	detail.row = report->row_of_group[group_index(&report->groups, group)];
	ARRAY_PUSH(*details, detail);
}

// They come task by task, so they are first counted into their rows.
static void sort_details(detail_list *details, size_t rows)
{
	SCOPED_FREE size_t *ends = xcalloc(rows + 1, sizeof(*ends));
	SCOPED_FREE struct detail *unsorted = details->items;

	details->items = xrealloc(NULL, details->count, sizeof(*details->items));
	details->capacity = details->count;
	for (size_t i = 0; i < details->count; i++)
		ends[unsorted[i].row + 1]++;
	for (size_t row = 1; row < rows; row++)
		ends[row] += ends[row - 1];
	for (size_t i = 0; i < details->count; i++)
		details->items[ends[unsorted[i].row]++] = unsorted[i];
	for (size_t row = 0, first = 0; row < rows; first = ends[row++])
		sort_items(details->items + first, ends[row] - first, sizeof(struct detail),
			   compare_details);
}

static void add_up_details(const struct tasks_report *report, detail_list *details)
{
	size_t kept = 0;

	sort_details(details, report->groups.rows.count);
	ARRAY_EACH(detail, *details) {
		if (!kept || compare_details(&details->items[kept - 1], detail) != 0) {
			details->items[kept++] = *detail;
			continue;
		}
		accumulate(&details->items[kept - 1].amount, detail->amount);
		details->items[kept - 1].switch_ins += detail->switch_ins;
	}
	details->count = kept;
}

// How many of the first rows it takes to fill a table of placements that has a limit, or the lines
// of the core map that are shown.
static size_t rows_with_placements(const struct tasks_report *report)
{
	const struct context *context = report->context;
	bool is_drawn = context->shown_rows && report->knows.cpus && report->knows.arrivals &&
			report->window_ns > 0;
	size_t rows = 0, most = is_drawn ? context->shown_rows : context->most_rows ?: SIZE_MAX;

	for (size_t count = 0; rows < report->groups.rows.count && count < most; rows++) {
		const struct placements *own =
			&task_totals_at(report->collector, report->rows[rows].group->first)
				 ->placements;

		count += is_drawn ? placements_name_cpu(own) : own->count;
	}
	return rows;
}

// Marks the CPUs on which a task ran. Returns whether any had no mark.
static bool mark_cpus(bool *marks, const struct placements *own)
{
	bool has_new = false;

	PLACEMENTS_EACH(placement, *own) {
		has_new |= !marks[placement->cpu + 1];
		marks[placement->cpu + 1] = true;
	}
	return has_new;
}

void tasks_add_placements(const struct tasks_report *report, struct result *result)
{
	struct table *table = result_add_table(result, &placements_table);
	size_t rows = rows_with_placements(report);
	bool is_for_map = report->context->shown_rows;
	detail_list details = {0};
	bool marks[1 + LIMIT_CPUS] = {0}; // the first is for NO_ID

	table->most_rows = report->context->most_rows;
	// Only rows of one task are left out here, since those of several are yet to be added up.
	// A map keeps a column for each CPU.
	for (size_t i = 0; i < report->collector->by_task.count; i++) {
		const struct placements *own = &report->collector->by_task.items[i].placements;
		const struct group *group = report->groups.of_task.items[i];

		if (group && group->tasks == 1 &&
		    report->row_of_group[group_index(&report->groups, group)] >= rows &&
		    !(is_for_map && mark_cpus(marks, own))) {
			table->rows_left_out += is_for_map ? placements_name_cpu(own) : own->count;
			continue;
		}
		PLACEMENTS_EACH(placement, *own)
			keep_detail(report, &details, i,
				    (struct detail){.cpu = placement->cpu,
						    .amount = placement->run_ns,
						    .switch_ins = placement->switch_ins});
	}
	add_up_details(report, &details);
	ARRAY_EACH(detail, details) {
		const struct group *group = report->rows[detail->row].group;
		int64_t run_ns = known_if(report->knows.arrivals, detail->amount);

		TABLE_ADD(table, CELL_INT(group->tid), CELL_TEXT(group->name),
			  CELL_INT(id_or_unknown(detail->cpu)), CELL_INT(run_ns),
			  CELL_INT(known_if(report->knows.arrivals, detail->switch_ins)),
			  cell_share(run_ns, report->window_ns), CELL_INT(group->task_id));
	}
	free(details.items);
}

void tasks_add_successors(const struct tasks_report *report, struct result *result)
{
	const struct context *context = report->context;
	struct table *table = result_add_table(result, &successors_table);
	SCOPED_FREE int64_t *totals = xcalloc(report->groups.rows.count, sizeof(*totals));
	detail_list details = {0};

	MAP_EACH(entry, &report->collector->successions) {
		const struct task *next = context->model->tasks.all.items[(uint32_t)entry->key];

		keep_detail(report, &details, entry->key >> 32,
			    (struct detail){.next_name = naming_label(context->naming, next),
					    .amount = *(int64_t *)entry->value});
	}
	add_up_details(report, &details);
	sort_items(details.items, details.count, sizeof(struct detail), compare_amounts);
	ARRAY_EACH(detail, details)
		totals[detail->row] += detail->amount;
	ARRAY_EACH(detail, details) {
		const struct group *group = report->rows[detail->row].group;

		TABLE_ADD(table, CELL_INT(group->tid), CELL_TEXT(group->name),
			  CELL_TEXT(detail->next_name), CELL_INT(detail->amount),
			  cell_share(detail->amount, totals[detail->row]),
			  CELL_INT(group->task_id));
	}
	free(details.items);
}

struct bucket_writer {
	struct table *table;
	const struct group *group;
};

static void add_bucket(void *self, const struct histogram_bucket *bucket)
{
	const struct bucket_writer *writer = self;

	TABLE_ADD(writer->table, CELL_INT(writer->group->tid), CELL_TEXT(writer->group->name),
		  CELL_INT(bucket->low), CELL_INT(bucket->high), CELL_INT(bucket->count),
		  CELL_INT(writer->group->task_id));
}

void tasks_add_wait_histograms(const struct tasks_report *report, struct result *result)
{
	struct table *table = result_add_table(result, &waits_table);

	table->most_rows = report->context->most_rows;
	for (size_t i = 0; report->knows.arrivals && i < report->groups.rows.count; i++) {
		const struct task_row *row = &report->rows[i];

		if (table_is_full(table))
			table->rows_left_out += histogram_bucket_count(&row->stats->waits);
		else
			histogram_each(&row->stats->waits, add_bucket,
				       &(struct bucket_writer){table, row->group});
	}
}
