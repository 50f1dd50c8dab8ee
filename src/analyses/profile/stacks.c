// The table of whole stacks, from which folded output and flame graphs are made. The text of all
// stacks may take gigabytes, so the table is streamed where it is the only output, and for a chart
// it has only the frames that are wide enough to see.
#include "analyses/profile/report.h"

// A fifth of a pixel.
#define NARROWEST_SHARE (1.0 / 6000)

static const struct column stack_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 3, .origin = TEXT_EITHER},
	{"stack", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_STACK},
	{"samples", COL_COUNT, ROLE_TOTAL, 1},
	{"weight", COL_COUNT, ROLE_TOTAL, 2},
	{"period", COL_COUNT, ROLE_TOTAL},
	{"time_ns", COL_DURATION, ROLE_TOTAL},
};
const struct table_spec stacks_table = {"stacks",
					"Stacks",
					TABLE_COLUMNS(stack_columns),
					.needs = "--stacks",
					.when_empty = "No sample passes the filters.",
					.chart = {CHART_FLAME, "Flame graph", .labels = "stack",
						  .values = "weight", .apart = "event",
						  .axis = "samples"}};

struct ranked_stack {
	const struct sampled_event *event;
	const struct stack *stack;
};

// Samples are the friendlier unit, and will do while they all weigh the same.
static int64_t weight_of(const struct ranked_stack *ranked)
{
	return ranked->event->periods_vary ? sampled_weight(ranked->event, ranked->stack->sum)
					   : ranked->stack->sum.samples;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct ranked_stack *a = left, *b = right;

	if (a->event != b->event)
		return sampled_event_compare(a->event, b->event);
	return weight_of(a) != weight_of(b) ? COMPARE(weight_of(b), weight_of(a))
					    : COMPARE(a->stack, b->stack);
}

static void describe_chart(struct table *table, const struct profile_report *report)
{
	const struct fold_request *fold = &report->choices->fold;
	struct chart_spec *chart = &table->spec.chart;

	ARRAY_EACH(event, report->facts->events) {
		chart->is_preferred |= (*event)->has_stacks;
		if ((*event)->periods_vary && !(*event)->lacks_periods)
			chart->axis = "the event's count";
	}
	chart->is_inverted = fold->focus.data ? fold->wants_callers : fold->is_inverted;
	if (chart->is_inverted)
		chart->title = "Inverted flame graph";
	if (report->choices->mode == SAMPLES_ON_CPU)
		return;
	if (report->choices->mode == SAMPLES_WALL) {
		chart->title = chart->is_inverted ? "Inverted wall-clock flame graph"
						  : "Wall-clock flame graph";
		chart->axis = "time on and off the CPU";
	} else {
		chart->title =
			chart->is_inverted ? "Inverted off-CPU flame graph" : "Off-CPU flame graph";
		chart->axis = "time off the CPU";
	}
	column_named(table, "weight")->type = COL_DURATION;
}

void report_add_stacks(struct profile_report *report)
{
	const struct choices *choices = report->choices;
	const struct stack_tree *tree = &report->stacks.tree;
	struct table *table = choices->streams_stacks
				      ? result_stream_table(report->result, &stacks_table)
				      : result_add_table(report->result, &stacks_table);
	SCOPED_BUFFER struct buffer text = {0};
	frame_list frames = {0};

	describe_chart(table, report);
	if (choices->is_chart)
		folded_stacks_prune(&report->stacks, report->facts, NARROWEST_SHARE);

	size_t count = tree->stacks.count;
	SCOPED_FREE struct ranked_stack *ranked = xcalloc(count, sizeof(*ranked));

	for (size_t i = 0; i < count; i++)
		ranked[i] = (struct ranked_stack){
			report->facts->events.items[tree->stacks.items[i].root_frame],
			&tree->stacks.items[i]};
	sort_items(ranked, count, sizeof(*ranked), compare_stacks);
	if (table->sink && count && ranked[0].event == ranked[count - 1].event)
		table->spec.chart.apart = NULL;
	for (size_t i = 0; i < count && !table->sink_is_full; i++) {
		const struct sampled_event *event = ranked[i].event;
		struct sample_sum sum = ranked[i].stack->sum;

		for (unsigned step = 0; step < STACK_PREFETCH_STEPS; step++)
			stack_tree_prefetch(
				tree, ranked[MIN(i + stack_prefetch_lead(step), count - 1)].stack,
				step);
		stack_tree_path(tree, ranked[i].stack->leaf, &frames);
		text.length = 0;
		folded_stacks_write(&report->stacks, &frames, &text);
		TABLE_ADD(table, CELL_TEXT(event->name), CELL_TEXT(buffer_view(&text)),
			  CELL_INT(sum.samples), CELL_INT(weight_of(&ranked[i])),
			  period_cell(event, sum), CELL_INT(sampled_time_ns(event, sum)));
	}
	free(frames.items);
}
