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
struct sheet {
	const struct survey *survey;
	int64_t window_us, covered_us;
	bool is_one_of_several, scales_exits;
	struct table *usage, *exits, *cores;
};

static int64_t scale(int64_t amount, int64_t by, int64_t over)
{
	long double scaled = floorl((long double)amount * by / over);

	return scaled < 0x1p62L ? (int64_t)scaled : INT64_C(1) << 62;
}

static int64_t stretch(const struct sheet *sheet, int64_t amount)
{
	return scale(amount, sheet->window_us, sheet->covered_us);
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

static void add_exits(const struct sheet *sheet, const struct subject *subject, struct str label)
{
	SCOPED_FREE void **counts = sorted_values(&subject->exits);

	for (size_t i = 0; i < subject->exits.count; i++) {
		const struct exit_count *exits = counts[i];
		SCOPED_FREE char *number = xformat("%" PRId64, exits->code);
		struct str reason = exits->code == UNKNOWN
					    ? STR("unknown")
					    : exit_reason_name(EXIT_ISA_UNKNOWN, exits->code);

		TABLE_ADD(sheet->exits, CELL_TEXT(label), CELL_INT(exits->code),
			  CELL_TEXT(reason.data ? reason : str_from(number)),
			  CELL_INT(sheet->scales_exits ? stretch(sheet, exits->count)
						       : exits->count));
	}
}

static void add_task(const struct sheet *sheet, const struct subject *subject)
{
	SCOPED_BUFFER struct buffer label = {0};
	int64_t tenths = scale(stretch(sheet, subject->run_us), 1000, sheet->window_us);

	if (!subject->switches && !subject->exits.count)
		return;
	buffer_str(&label, subject->name);
	if (sheet->is_one_of_several)
		buffer_format(&label, ".%.*s", STR_ARGS(sheet->survey->short_name));
	// A vCPU that is never switched out has had its CPU all the time.
	TABLE_ADD(sheet->usage, CELL_TEXT(buffer_view(&label)),
		  CELL_REAL(subject->switches ? (double)tenths / 10 : 100),
		  CELL_INT(subject->switches ? stretch(sheet, subject->switches) : 1));
	add_exits(sheet, subject, buffer_view(&label));
}

struct core_cell {
	int64_t cpu;
	double hundredths; // of a percent; NaN in a window whose rows all have one time
	int64_t switches;
};

static void add_cell(const struct sheet *sheet, struct str task, struct core_cell cell,
		     struct core_cell *total)
{
	TABLE_ADD(sheet->cores, CELL_TEXT(sheet->survey->short_name), CELL_TEXT(task),
		  CELL_INT(cell.cpu), CELL_REAL(cell.hundredths / 100), CELL_INT(cell.switches));
	total->hundredths += cell.hundredths;
	accumulate(&total->switches, cell.switches);
}

static void add_core_map(const struct sheet *sheet)
{
	const struct survey *survey = sheet->survey;
	CLEANUP(map_deinit) struct map columns = {0};
	CLEANUP(arena_deinit) struct arena arena = {0};
	struct core_cell whole = {UNKNOWN}, unused = {0};
	double span_us = (double)survey->window_last_us - (double)survey->window_first_us;

	ARRAY_EACH(each, survey->subjects) {
		const struct subject *subject = *each;
		SCOPED_FREE void **placements = sorted_values(&subject->placements);
		struct core_cell row = {UNKNOWN};

		for (size_t i = 0; i < subject->placements.count; i++) {
			const struct placement *at = placements[i];
			struct core_cell cell = {
				at->cpu,
				span_us > 0 ? rint((double)at->run_us * 1e4 / span_us) : NAN,
				stretch(sheet, at->switches)};
			struct core_cell *column = map_get(&columns, (uint64_t)at->cpu);

			if (!column)
				map_put(&columns, (uint64_t)at->cpu,
					column = ARENA_NEW(&arena, struct core_cell));
			add_cell(sheet, subject->name, cell, &row);
			column->cpu = cell.cpu;
			column->hundredths += cell.hundredths;
			accumulate(&column->switches, cell.switches);
		}
		if (subject->placements.count)
			add_cell(sheet, subject->name, row, &unused);
	}

	SCOPED_FREE void **totals = sorted_values(&columns);

	for (size_t i = 0; i < columns.count; i++)
		add_cell(sheet, STR_UNKNOWN, *(struct core_cell *)totals[i], &whole);
	if (columns.count)
		add_cell(sheet, STR_UNKNOWN, whole, &unused);
}

static void add_window(const struct survey_request *request, struct result *result)
{
	TABLE_ADD(result_add_table(result, &window_table), CELL_INT(request->from_us / 1000),
		  CELL_INT((request->end_us - request->from_us) / 1000));
}

bool dashboard_tabulate(const survey_list *surveys, const struct survey_request *request,
			struct result *result)
{
	struct sheet sheet = {
		.window_us = request->end_us - request->from_us,
		.is_one_of_several = surveys->count > 1,
		.usage = result_add_table(result, &usage_table),
		.exits = result_add_table(result, &exit_table),
		.cores = result_add_table(result, &core_table),
	};

	add_window(request, result);
	ARRAY_EACH(survey, *surveys) {
		sheet.survey = survey;
		sheet.covered_us = MIN(survey->last_us, request->end_us) - request->from_us;
		sheet.scales_exits = scale(sheet.window_us, 100, sheet.covered_us) >= 101;
		if (sheet.scales_exits)
			result_warn(result,
				    "the run %.*s ends before the window does, so its counts are "
				    "multiplied "
				    "by %.2f",
				    STR_ARGS(survey->name),
				    (double)sheet.window_us / (double)sheet.covered_us);
		ARRAY_EACH(subject, survey->subjects)
			add_task(&sheet, *subject);
		add_core_map(&sheet);
	}
	table_sort(sheet.usage, "task", RISING);
	table_sort(sheet.exits, "task", RISING);
	return sheet.usage->row_count > 0;
}

bool heat_maps_tabulate(const struct survey *survey, const struct survey_request *request,
			struct result *result)
{
	struct table *table = result_add_table(result, &series_table);

	add_window(request, result);
	ARRAY_EACH(subject, survey->subjects) {
		for (size_t event = 0; event < COUNT_OF((*subject)->series); event++) {
			struct series *series = &(*subject)->series[event];

			if (series->count > SERIES_POINTS)
				result_warn(result,
					    "the task %.*s has %s rows of %s, of which the first "
					    "%s are drawn",
					    STR_ARGS((*subject)->name),
					    format_count(series->count).text,
					    cdict_event_names[event],
					    format_count(SERIES_POINTS).text);
			if (series->count)
				TABLE_ADD(table, CELL_TEXT((*subject)->name),
					  CELL_CSTR(cdict_event_names[event]),
					  CELL_INT(series->count),
					  CELL_TEXT(buffer_view(&series->numbers)));
		}
	}
	return table->row_count > 0;
}
