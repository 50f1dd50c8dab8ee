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
};
const struct table_spec profile_table = {"profile",
					 "Profile",
					 TABLE_COLUMNS(profile_columns),
					 .comparison = COMPARED,
					 .when_empty = "No sample passes the filters.",
					 .chart = {CHART_SHARES, "Share of the samples",
						   .labels = "symbol binary task",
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
};
const struct table_spec totals_table = {"totals", "Events", TABLE_COLUMNS(totals_columns),
					.view = VIEW_ON_REQUEST};

struct row {
	const struct meter *meter;
	int32_t cpu;
	const struct group *group;
	const struct place *place; // NULL for the hidden remainder
	struct amount self, total;
};

typedef ARRAY(struct row) row_list;

static int compare_keys(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->meter != b->meter)
		return meter_compare(a->meter, b->meter);
	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	if (a->group != b->group)
		return COMPARE((uintptr_t)a->group, (uintptr_t)b->group);
	return COMPARE((uintptr_t)a->place, (uintptr_t)b->place);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = meter_compare(a->meter, b->meter);

	if (!order)
		order = COMPARE(meter_weigh(b->meter, b->self), meter_weigh(a->meter, a->self));
	if (!order)
		order = COMPARE(meter_weigh(b->meter, b->total), meter_weigh(a->meter, a->total));
	return order ? order : compare_keys(a, b);
}

static struct amount remainder_of(struct amount all, struct amount shown)
{
	return (struct amount){all.samples - shown.samples, all.period - shown.period};
}

static void collect_rows(const struct profile_report *report, row_list *rows)
{
	const struct profile_tally *tally = report->tally;

	MAP_EACH(each, &tally->sums) {
		const struct entry_sums *sums = each->value;
		struct bucket *bucket = sums->bucket;
		uint32_t place = tally->entry_places.items[sums->entry];
		const struct group *group;

		if (!report_group_of(report, bucket, &group))
			continue;
		amount_add(&bucket->shown, sums->self);
		amount_add(&bucket->meter->shown, sums->self);
		ARRAY_PUSH(*rows, (struct row){bucket->meter, bucket->cpu,
					       tally->choices->by_task ? group : NULL,
					       &tally->catalog->places.items[place], sums->self,
					       sums->total});
	}
	ARRAY_EACH(bucket, tally->buckets) {
		struct amount hidden = remainder_of((*bucket)->all, (*bucket)->shown);

		if (tally->choices->is_chart && hidden.samples)
			ARRAY_PUSH(*rows,
				   (struct row){(*bucket)->meter, (*bucket)->cpu, .self = hidden});
	}
}

// Tasks that share a row have no sample in common, so even their totals add up.
static void merge_rows(row_list *rows)
{
	size_t kept = 0;

	sort_items(rows->items, rows->count, sizeof(struct row), compare_keys);
	ARRAY_EACH(row, *rows) {
		if (!kept || compare_keys(&rows->items[kept - 1], row) != 0) {
			rows->items[kept++] = *row;
			continue;
		}
		amount_add(&rows->items[kept - 1].self, row->self);
		amount_add(&rows->items[kept - 1].total, row->total);
	}
	rows->count = kept;
}

static union cell period_cell(const struct meter *meter, struct amount amount)
{
	return CELL_INT(known_if(!meter->lacks_periods, amount.period));
}

static union cell share_cell(const struct meter *meter, struct amount amount)
{
	return cell_share(meter_weigh(meter, amount), meter_weigh(meter, meter->all));
}

static void add_row(struct table *table, const struct row *row)
{
	static const struct binary no_binary;
	static const struct place no_place = {&no_binary};
	static const struct group no_group = {.tid = UNKNOWN};
	const struct meter *meter = row->meter;
	const struct place *place = row->place ? row->place : &no_place;
	const struct group *group = row->group ? row->group : &no_group;

	TABLE_ADD(table, CELL_TEXT(meter->name), CELL_INT(row->self.samples),
		  period_cell(meter, row->self), CELL_INT(meter_time_ns(meter, row->self)),
		  share_cell(meter, row->self),
		  CELL_INT(known_if(meter->has_stacks, row->total.samples)),
		  meter->has_stacks ? period_cell(meter, row->total) : CELL_INT(UNKNOWN),
		  meter->has_stacks ? share_cell(meter, row->total) : CELL_REAL(NAN),
		  CELL_INT(id_or_unknown(row->cpu)), CELL_INT(group->tid), CELL_TEXT(group->name),
		  CELL_TEXT(place->binary->name), CELL_TEXT(place->binary->module),
		  CELL_TEXT(place->symbol), CELL_INT(!row->place));
}

static void remove_unchosen(struct table *table, const struct choices *choices)
{
	const struct {
		const char *column;
		bool is_chosen;
	} keys[] = {
		{"cpu", choices->by_cpu},       {"tid", choices->by_task},
		{"task", choices->by_task},     {"binary", choices->by_binary},
		{"module", choices->by_module}, {"symbol", choices->by_symbol},
		{"hidden", choices->is_chart},
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!keys[i].is_chosen)
			table_remove_column(table, keys[i].column);
}

static void add_totals(const struct profile_report *report)
{
	struct table *table = result_add_table(report->result, &totals_table);

	ARRAY_EACH(each, report->tally->meters) {
		const struct meter *meter = *each;
		struct amount hidden = remainder_of(meter->all, meter->shown);

		TABLE_ADD(table, CELL_TEXT(meter->name), CELL_INT(meter->all.samples),
			  period_cell(meter, meter->all),
			  CELL_INT(meter_time_ns(meter, meter->all)), CELL_INT(hidden.samples),
			  period_cell(meter, hidden), share_cell(meter, hidden));
		if (hidden.samples && report->tally->meters.count == 1)
			result_remark(report->result,
				      "The filters hide %s sample%s, %s of the whole.",
				      format_count(hidden.samples).text, plural(hidden.samples),
				      format_share(share_cell(meter, hidden).real).text);
	}
	// A chart has no remarks, but shows the heading.
	if (report->tally->choices->is_chart && report->result->remarks.count)
		report->result->heading = arena_format(&report->result->arena, "%.*s. %.*s",
						       STR_ARGS(report->result->heading),
						       STR_ARGS(report->result->remarks.items[0]));
	if (table->row_count > 1) {
		table->spec.view = VIEW_ROWS;
		result_remark(report->result,
			      "The events follow one another; --event chooses one.");
	}
}

void report_add_profile(const struct profile_report *report)
{
	const struct profile_tally *tally = report->tally;
	struct table *table = result_add_table(report->result, &profile_table);
	struct column *columns = (struct column *)table->spec.columns;
	row_list rows = {0};

	collect_rows(report, &rows);
	merge_rows(&rows);
	sort_items(rows.items, rows.count, sizeof(struct row), compare_rows);
	ARRAY_EACH(row, rows)
		add_row(table, row);
	free(rows.items);
	if (tally->meters.count == 1) {
		columns[table_column(table, "event")].rank = 0;
		table->spec.title = arena_format(&table->arena, "Profile of %s",
						 tally->meters.items[0]->name.data)
					    .data;
	}
	if (tally->choices->by_module && !tally->choices->by_symbol)
		columns[table_column(table, "module")].rank = 1;
	remove_unchosen(table, tally->choices);
	add_totals(report);
}
