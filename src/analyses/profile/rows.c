// The main table, and the totals of each event.
#include "analyses/profile/report.h"
#include "base/units.h"

static const struct column profile_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"samples", COL_COUNT, ROLE_TOTAL, 3, .meaning = MEANS_SAMPLES},
	{"period", COL_COUNT, ROLE_TOTAL},
	{"time_ns", COL_DURATION, ROLE_COST, 4, "time"},
	{"share", COL_SHARE, ROLE_DETAIL, 1, "self", .bar = true},
	{"total_samples", COL_COUNT, ROLE_TOTAL},
	{"total_period", COL_COUNT, ROLE_TOTAL},
	{"total_share", COL_SHARE, ROLE_DETAIL, 2, "total"},
	{"cpu", COL_ID, ROLE_KEY, 1, "CPU"},
	{"tid", COL_ID, ROLE_KEY, 2},
	{"task", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_TASK},
	{"binary", COL_TEXT, ROLE_KEY, 1, .meaning = MEANS_BINARY},
	{"module", COL_TEXT, ROLE_KEY, 5},
	{"symbol", COL_TEXT, ROLE_KEY, 1},
	{"hidden", COL_BOOL, ROLE_DETAIL}, // only for the chart
	{"line", COL_TEXT, ROLE_KEY, 1},
	{"file", COL_TEXT, ROLE_KEY},
	{"inlined", COL_BOOL, ROLE_DETAIL, 3},
	{"chosen_share", COL_SHARE, ROLE_DETAIL, 0, "of chosen"},
	{"busy_share", COL_SHARE, ROLE_DETAIL, 0, "of busy"},
	{"idle", COL_BOOL, ROLE_DETAIL, .meaning = MEANS_DELIBERATE},
	TASK_ID_COLUMN,
};
const struct table_spec profile_table = {"profile",
					 "Profile",
					 TABLE_COLUMNS(profile_columns),
					 .comparison = COMPARED,
					 .when_empty = "No sample passes the filters.",
					 .aside = {"idle"},
					 .chart = {CHART_SHARES, "Share of the samples",
						   .labels = "symbol line binary task",
						   .values = "period samples", .across = "cpu",
						   .apart = "event", .hidden = "hidden"}};

static const struct column totals_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_EITHER},
	{"samples", COL_COUNT, ROLE_TOTAL, 1},
	{"period", COL_COUNT, ROLE_TOTAL, 2},
	{"time_ns", COL_DURATION, ROLE_TOTAL, 2, "time"},
	{"hidden_samples", COL_COUNT, ROLE_TOTAL, 3, "hidden"},
	{"hidden_period", COL_COUNT, ROLE_TOTAL},
	{"hidden_share", COL_SHARE, ROLE_DETAIL, 3, "hidden share"},
	{"idle_samples", COL_COUNT, ROLE_TOTAL},
	{"idle_share", COL_SHARE, ROLE_DETAIL, 4, "idle share"},
};
const struct table_spec totals_table = {"totals", "Events", TABLE_COLUMNS(totals_columns),
					.view = VIEW_ON_REQUEST};

// Its own samples are all idle time; or it has none, and those of its callees are.
static bool is_idle(const struct sample_row *row)
{
	return row->self.samples ? !row->busy_self.samples : !row->busy_total.samples;
}

static bool sets_idle_aside(const struct choices *choices)
{
	return (choices->by.symbol || choices->by.line) && !choices->is_chart;
}

// A row without a place is what the filters hide.
static void add_row(struct table *table, const struct sample_row *row, struct buffer *line)
{
	static const struct binary no_binary;
	static const struct place no_place = {&no_binary};
	static const struct group no_group = {.tid = UNKNOWN, .task_id = UNKNOWN};
	const struct sampled_event *event = row->event;
	const struct place *place = row->place ? row->place : &no_place;
	const struct group *group = row->group ? row->group : &no_group;

	line->length = 0;
	if (place->file.data)
		buffer_format(line, "%.*s:%u", STR_ARGS(str_basename(place->file)), place->line);
	TABLE_ADD(table, CELL_TEXT(event->name), CELL_INT(row->self.samples),
		  period_cell(event, row->self), CELL_INT(sampled_time_ns(event, row->self)),
		  share_cell(event, row->self, event->all),
		  CELL_INT(known_if(event->has_stacks, row->total.samples)),
		  event->has_stacks ? period_cell(event, row->total) : CELL_INT(UNKNOWN),
		  event->has_stacks ? share_cell(event, row->total, event->all) : CELL_REAL(NAN),
		  CELL_INT(id_or_unknown(row->cpu)), CELL_INT(group->tid), CELL_TEXT(group->name),
		  CELL_TEXT(place->binary->name), CELL_TEXT(place->binary->module),
		  CELL_TEXT(place->symbol), CELL_INT(!row->place),
		  CELL_TEXT(line->length ? buffer_view(line) : STR_UNKNOWN), CELL_TEXT(place->file),
		  CELL_INT(row->is_inlined),
		  row->place ? share_cell(event, row->self, event->chosen) : CELL_REAL(NAN),
		  row->place ? share_cell(event, row->busy_self, event->busy) : CELL_REAL(NAN),
		  CELL_INT(known_if(row->place != NULL, is_idle(row))), CELL_INT(group->task_id));
}

static void remove_unchosen(struct table *table, const struct choices *choices)
{
	const struct sample_keys *by = &choices->by;
	const struct {
		const char *column;
		bool is_chosen;
	} keys[] = {
		{"cpu", by->cpu},
		{"tid", by->task},
		{"task", by->task},
		{"task_id", by->task},
		{"binary", by->binary},
		{"module", by->module},
		{"symbol", by->symbol},
		{"line", by->line},
		{"file", by->line},
		{"inlined", choices->inlines && by->symbol},
		{"hidden", choices->is_chart},
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!keys[i].is_chosen)
			table_remove_column(table, keys[i].column);
}

static void remark_on_event(const struct profile_report *report, const struct sampled_event *event)
{
	struct sample_sum hidden = sample_sum_less(event->all, event->chosen);
	struct sample_sum idle = sample_sum_less(event->all, event->busy);

	if (hidden.samples)
		result_remark(report->result, "The filters hide %s sample%s, %s of the whole.",
			      format_count(hidden.samples).text, plural(hidden.samples),
			      format_share(share_cell(event, hidden, event->all).real).text);
	else if (idle.samples && sets_idle_aside(report->choices))
		result_remark(report->result,
			      "The CPUs were idle in %s sample%s, %s of the whole; --sort share "
			      "lists those too.",
			      format_count(idle.samples).text, plural(idle.samples),
			      format_share(share_cell(event, idle, event->all).real).text);
}

void report_add_totals(const struct profile_report *report)
{
	struct result *result = report->result;
	struct table *table = result_add_table(result, &totals_table);
	size_t remarks = result->remarks.count;

	ARRAY_EACH(each, report->facts->events) {
		const struct sampled_event *event = *each;
		struct sample_sum hidden = sample_sum_less(event->all, event->chosen);
		struct sample_sum idle = sample_sum_less(event->all, event->busy);

		TABLE_ADD(table, CELL_TEXT(event->name), CELL_INT(event->all.samples),
			  period_cell(event, event->all), CELL_INT(event->time_ns),
			  CELL_INT(hidden.samples), period_cell(event, hidden),
			  share_cell(event, hidden, event->all), CELL_INT(idle.samples),
			  share_cell(event, idle, event->all));
		if (report->facts->events.count == 1 && !report->choices->fold.focus.data)
			remark_on_event(report, event);
	}
	// A chart has no remarks, but shows the heading.
	if (report->choices->is_chart && result->remarks.count > remarks)
		result->heading =
			arena_format(&result->arena, "%.*s. %.*s", STR_ARGS(result->heading),
				     STR_ARGS(result->remarks.items[remarks]));
	if (table->row_count > 1) {
		table->spec.view = VIEW_ROWS;
		result_remark(result, "The events follow one another; --event chooses one.");
	}
}

// Text shows a second share only where it says something else than the first.
static void rank_shares(struct table *table, const struct sample_facts *facts)
{
	bool hides = false, idles = false;

	ARRAY_EACH(event, facts->events) {
		hides |= (*event)->chosen.samples < (*event)->all.samples;
		idles |= (*event)->busy.samples < (*event)->all.samples;
	}
	if (hides || idles)
		column_named(table, hides ? "chosen_share" : "busy_share")->rank = 1;
	// Whoever chooses the idle task or its code wants to see it.
	if (hides)
		table->spec.aside.column = NULL;
}

struct table *profile_add_table(const struct sample_facts *facts, const struct choices *choices,
				struct result *result)
{
	struct table *table = result_add_table(result, &profile_table);
	SCOPED_BUFFER struct buffer line = {0};

	ARRAY_EACH(row, facts->rows)
		add_row(table, row, &line);
	for (size_t i = 0; choices->is_chart && i < facts->hidden.count; i++) {
		const struct hidden_samples *hidden = &facts->hidden.items[i];

		add_row(table,
			&(struct sample_row){
				.event = hidden->event, .cpu = hidden->cpu, .self = hidden->sum},
			&line);
	}
	if (facts->events.count == 1) {
		column_named(table, "event")->rank = 0;
		table->spec.title = arena_format(&table->arena, "Profile of %s",
						 facts->events.items[0]->name.data)
					    .data;
	}
	if (choices->by.module && !choices->by.symbol)
		column_named(table, "module")->rank = 1;
	rank_shares(table, facts);
	if (!sets_idle_aside(choices))
		table->spec.aside.column = NULL;
	if (choices->fold.focus.data)
		table->spec.view = VIEW_ON_REQUEST;
	remove_unchosen(table, choices);
	return table;
}
