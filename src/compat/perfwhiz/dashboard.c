#include "compat/perfwhiz/dashboard.h"

#include <inttypes.h>

#include "base/units.h"
#include "model/exit_reasons.h"

static const struct column window_columns[] = {{"from_ms", COL_COUNT}, {"window_ms", COL_COUNT}};
static const struct column usage_columns[] = {
	{"task", COL_TEXT, ROLE_KEY, 1},
	{"cpu_percent", COL_REAL, ROLE_DETAIL, 1, "CPU %"},
	{"switches", COL_COUNT, ROLE_TOTAL, 1},
};
static const struct column exit_columns[] = {
	{"task", COL_TEXT, ROLE_KEY, 1},
	{"code", COL_ID, ROLE_DETAIL},
	{"reason", COL_TEXT, ROLE_KEY, 1},
	{"count", COL_COUNT, ROLE_TOTAL, 1},
};
// A null task or CPU stands for all of them, and CPU -1 for one that the file does not tell.
static const struct column core_columns[] = {
	{"run", COL_TEXT, ROLE_KEY, 1},         {"task", COL_TEXT, ROLE_KEY, 1},
	{"cpu", COL_ID, ROLE_KEY, 1},           {"percent", COL_REAL, ROLE_DETAIL, 1},
	{"switches", COL_COUNT, ROLE_TOTAL, 1},
};
static const struct column series_columns[] = {
	{"task", COL_TEXT, ROLE_KEY},
	{"event", COL_TEXT, ROLE_KEY},
	{"count", COL_COUNT},
	{"numbers", COL_TEXT},
};

static const struct table_spec window_table = {.name = "window", TABLE_COLUMNS(window_columns)};
static const struct table_spec usage_table = {"usage", "Tasks", TABLE_COLUMNS(usage_columns)};
static const struct table_spec exit_table = {.name = "exit_counts", TABLE_COLUMNS(exit_columns)};
static const struct table_spec core_table = {"core_map", "Cells", TABLE_COLUMNS(core_columns)};
static const struct table_spec series_table = {.name = "series", TABLE_COLUMNS(series_columns)};

// One run's part. A run that stops before the window's end is scaled up to the whole window.
struct run_tables {
	const struct run_stats *stats;
	int64_t window_us, covered_us;
	bool is_one_of_several, scales_exits;
	struct table *usage, *exits, *cores;
};

static int64_t scale(int64_t amount, int64_t by, int64_t over)
{
	long double scaled = floorl((long double)amount * by / over);

	return scaled < 0x1p62L ? (int64_t)scaled : INT64_C(1) << 62;
}

static int64_t stretch(const struct run_tables *run, int64_t amount)
{
	return scale(amount, run->window_us, run->covered_us);
}

static int compare_by_key(const void *a, const void *b)
{
	return COMPARE(**(const int64_t *const *)a, **(const int64_t *const *)b);
}

// The values of a map by their first member, an int64_t. The caller frees the list.
static void **sorted_values(const struct map *map)
{
	void **values = xcalloc(map->count, sizeof(*values));
	size_t count = 0;

	MAP_EACH(entry, map)
		values[count++] = entry->value;
	sort_items(values, count, sizeof(*values), compare_by_key);
	return values;
}

static void add_exits(const struct run_tables *run, const struct task_stats *task, struct str label)
{
	SCOPED_FREE void **counts = sorted_values(&task->exits);

	for (size_t i = 0; i < task->exits.count; i++) {
		const struct exit_count *exits = counts[i];
		SCOPED_FREE char *number = xformat("%" PRId64, exits->code);
		struct str reason = exits->code == UNKNOWN
					    ? STR("unknown")
					    : exit_reason_name(EXIT_ISA_UNKNOWN, exits->code);

		TABLE_ADD(run->exits, CELL_TEXT(label), CELL_INT(exits->code),
			  CELL_TEXT(reason.data ? reason : str_from(number)),
			  CELL_INT(run->scales_exits ? stretch(run, exits->count) : exits->count));
	}
}

static void add_task(const struct run_tables *run, const struct task_stats *task)
{
	SCOPED_BUFFER struct buffer label = {0};
	int64_t tenths = scale(stretch(run, task->run_us), 1000, run->window_us);

	if (!task->switches && !task->exits.count)
		return;
	buffer_str(&label, task->name);
	if (run->is_one_of_several)
		buffer_format(&label, ".%.*s", STR_ARGS(run->stats->short_name));
	// A vCPU that is never switched out has had its CPU all the time.
	TABLE_ADD(run->usage, CELL_TEXT(buffer_view(&label)),
		  CELL_REAL(task->switches ? (double)tenths / 10 : 100),
		  CELL_INT(task->switches ? stretch(run, task->switches) : 1));
	add_exits(run, task, buffer_view(&label));
}

struct core_cell {
	int64_t cpu;
	double hundredths; // of a percent; NaN in a window whose rows all have one time
	int64_t switches;
};

static void add_cell(const struct run_tables *run, struct str task, struct core_cell cell,
		     struct core_cell *total)
{
	TABLE_ADD(run->cores, CELL_TEXT(run->stats->short_name), CELL_TEXT(task),
		  CELL_INT(cell.cpu), CELL_REAL(cell.hundredths / 100), CELL_INT(cell.switches));
	total->hundredths += cell.hundredths;
	accumulate(&total->switches, cell.switches);
}

static void add_core_map(const struct run_tables *run)
{
	const struct run_stats *stats = run->stats;
	CLEANUP(map_deinit) struct map columns = {0};
	CLEANUP(arena_deinit) struct arena arena = {0};
	struct core_cell whole = {UNKNOWN}, unused = {0};
	double span_us = (double)stats->window_last_us - (double)stats->window_first_us;

	ARRAY_EACH(each, stats->tasks) {
		const struct task_stats *task = *each;
		SCOPED_FREE void **placements = sorted_values(&task->placements);
		struct core_cell row = {UNKNOWN};

		for (size_t i = 0; i < task->placements.count; i++) {
			const struct placement *at = placements[i];
			struct core_cell cell = {
				at->cpu,
				span_us > 0 ? rint((double)at->run_us * 1e4 / span_us) : NAN,
				stretch(run, at->switches)};
			struct core_cell *column = map_get(&columns, (uint64_t)at->cpu);

			if (!column)
				map_put(&columns, (uint64_t)at->cpu,
					column = ARENA_NEW(&arena, struct core_cell));
			add_cell(run, task->name, cell, &row);
			column->cpu = cell.cpu;
			column->hundredths += cell.hundredths;
			accumulate(&column->switches, cell.switches);
		}
		if (task->placements.count)
			add_cell(run, task->name, row, &unused);
	}

	SCOPED_FREE void **totals = sorted_values(&columns);

	for (size_t i = 0; i < columns.count; i++)
		add_cell(run, STR_UNKNOWN, *(struct core_cell *)totals[i], &whole);
	if (columns.count)
		add_cell(run, STR_UNKNOWN, whole, &unused);
}

static void add_window(const struct run_stats_request *request, struct result *result)
{
	TABLE_ADD(result_add_table(result, &window_table), CELL_INT(request->from_us / 1000),
		  CELL_INT((request->end_us - request->from_us) / 1000));
}

bool dashboard_tabulate(const run_stats_list *runs, const struct run_stats_request *request,
			struct result *result)
{
	struct run_tables run = {
		.window_us = request->end_us - request->from_us,
		.is_one_of_several = runs->count > 1,
		.usage = result_add_table(result, &usage_table),
		.exits = result_add_table(result, &exit_table),
		.cores = result_add_table(result, &core_table),
	};

	add_window(request, result);
	ARRAY_EACH(stats, *runs) {
		run.stats = stats;
		run.covered_us = MIN(stats->last_us, request->end_us) - request->from_us;
		run.scales_exits = scale(run.window_us, 100, run.covered_us) >= 101;
		if (run.scales_exits)
			result_warn(result,
				    "the run %.*s ends before the window does, so its counts are "
				    "multiplied "
				    "by %.2f",
				    STR_ARGS(stats->name),
				    (double)run.window_us / (double)run.covered_us);
		ARRAY_EACH(task, stats->tasks)
			add_task(&run, *task);
		add_core_map(&run);
	}
	table_sort(run.usage, "task", RISING);
	table_sort(run.exits, "task", RISING);
	return run.usage->row_count > 0;
}

bool heat_maps_tabulate(const struct run_stats *stats, const struct run_stats_request *request,
			struct result *result)
{
	struct table *table = result_add_table(result, &series_table);

	add_window(request, result);
	ARRAY_EACH(task, stats->tasks) {
		for (size_t event = 0; event < COUNT_OF((*task)->series); event++) {
			struct series *series = &(*task)->series[event];

			if (series->count > SERIES_POINTS)
				result_warn(
					result,
					"the task %.*s has %s rows of %s, of which the first "
					"%s are drawn",
					STR_ARGS((*task)->name), format_count(series->count).text,
					cdict_event_names[event], format_count(SERIES_POINTS).text);
			if (series->count)
				TABLE_ADD(table, CELL_TEXT((*task)->name),
					  CELL_CSTR(cdict_event_names[event]),
					  CELL_INT(series->count),
					  CELL_TEXT(buffer_view(&series->numbers)));
		}
	}
	return table->row_count > 0;
}
