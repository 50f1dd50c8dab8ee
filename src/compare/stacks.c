#include "compare/stacks.h"

static const struct column stack_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 2, .origin = TEXT_EITHER},
	{"stack", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_STACK},
	{"base", COL_DURATION, ROLE_TOTAL, 1},
	{"new", COL_DURATION, ROLE_TOTAL, 1},
	{"delta", COL_DURATION, ROLE_DETAIL, 1},
};
const struct table_spec stack_changes_table = {
	"stacks",
	"Stacks, the largest rise first",
	TABLE_COLUMNS(stack_columns),
	.needs = "traces with samples of the same event",
	.chart = {CHART_FLAME, "Differential flame graph", .labels = "stack", .values = "new",
		  .baseline = "base", .apart = "event", .is_preferred = true},
};

// The columns by which stacks can be weighed, the best first.
static const struct {
	const char *column, *axis;
} weights[] = {{"time_ns", "time"}, {"period", "the event's count"}, {"samples", "samples"}};

struct stack_sums {
	const struct comparison *comparison;
	size_t weight;
	struct intern events, stacks;
	ARRAY(size_t) runs_with; // by event: how many runs, from the first on, can weigh it
	ARRAY(struct stack_sum {
		uint32_t event;
		double mean[2]; // by side
	})
	sums; // by id in `stacks`
};

static void stack_sums_deinit(struct stack_sums *self)
{
	intern_deinit(&self->events);
	intern_deinit(&self->stacks);
	free(self->runs_with.items);
	free(self->sums.items);
}

static const struct table *stacks_of(const struct comparison *comparison, size_t run)
{
	return result_find_table(comparison->runs[run].result, "stacks");
}

// Returns whether every run has this weight for some event.
static bool try_weight(struct stack_sums *self)
{
	const struct comparison *comparison = self->comparison;
	bool is_shared = false;

	self->runs_with.count = 0;
	for (size_t run = 0; run < comparison->count && stacks_of(comparison, run); run++) {
		const struct table *table = stacks_of(comparison, run);
		size_t event = table_column(table, "event");
		size_t weight = table_column(table, weights[self->weight].column);

		for (size_t i = 0; i < table->row_count; i++) {
			const union cell *row = table_row(table, i);
			size_t *runs = &ARRAY_AT(self->runs_with,
						 intern_id(&self->events, row[event].text));

			*runs += *runs == run && row[weight].number != UNKNOWN;
			is_shared |= *runs == comparison->count;
		}
	}
	return is_shared;
}

// The key is the event's id, and then the stack, with the name that its task goes by in every run.
static void write_key(const struct stack_sums *self, uint32_t event, struct str stack,
		      struct buffer *key)
{
	struct str task = stack;

	str_cut(stack, ";", &task, NULL);
	key->length = 0;
	buffer_write(key, &event, sizeof(event));
	buffer_str(key, names_match(&self->comparison->names, task, BY_MEMBER));
	buffer_str(key, str_skip(stack, task.length));
}

static void add_run(struct stack_sums *self, size_t run)
{
	const struct comparison *comparison = self->comparison;
	const struct table *table = stacks_of(comparison, run);
	size_t event = table_column(table, "event"), stack = table_column(table, "stack");
	size_t weight = table_column(table, weights[self->weight].column), on_side = 0;
	enum side side = comparison->runs[run].side;
	SCOPED_BUFFER struct buffer key = {0};

	for (size_t other = 0; other < comparison->count; other++)
		on_side += comparison->runs[other].side == side;
	for (size_t i = 0; i < table->row_count; i++) {
		const union cell *row = table_row(table, i);
		uint32_t id = intern_id(&self->events, row[event].text);

		if (ARRAY_AT(self->runs_with, id) < comparison->count)
			continue;
		write_key(self, id, row[stack].text, &key);

		struct stack_sum *sum =
			&ARRAY_AT(self->sums, intern_id(&self->stacks, buffer_view(&key)));

		sum->event = id;
		sum->mean[side] +=
			(double)row[weight].number * comparison->scales[run] / (double)on_side;
	}
}

void stack_changes_add(const struct comparison *comparison, struct result *result)
{
	CLEANUP(stack_sums_deinit) struct stack_sums self = {comparison};

	while (!try_weight(&self))
		if (++self.weight == COUNT_OF(weights))
			return;
	for (size_t run = 0; run < comparison->count; run++)
		add_run(&self, run);

	struct table *table = result_add_table(result, &stack_changes_table);
	enum column_type type = self.weight ? COL_COUNT : COL_DURATION;

	table->spec.chart.axis = weights[self.weight].axis;
	for (size_t i = 0; i < table->spec.column_count; i++)
		if (table->spec.columns[i].type == COL_DURATION)
			((struct column *)table->spec.columns)[i].type = type;
	for (uint32_t id = 0; id < self.sums.count; id++) {
		const struct stack_sum *sum = &self.sums.items[id];

		TABLE_ADD(table, CELL_TEXT(intern_text(&self.events, sum->event)),
			  CELL_TEXT(str_skip(intern_text(&self.stacks, id), sizeof(sum->event))),
			  cell_value(type, sum->mean[BASE]), cell_value(type, sum->mean[NEW]),
			  cell_value(type, sum->mean[NEW] - sum->mean[BASE]));
	}
	table_sort(table, "delta", FALLING);
}

static int compare_widths(const void *left, const void *right)
{
	const union cell *a = left, *b = right;
	enum { BASE_COLUMN = 2, NEW_COLUMN };

	return COMPARE(MAX(b[BASE_COLUMN].number, b[NEW_COLUMN].number),
		       MAX(a[BASE_COLUMN].number, a[NEW_COLUMN].number));
}

void stack_changes_sort_by_width(struct table *table)
{
	sort_items(table->cells.items, table->row_count,
		   COUNT_OF(stack_columns) * sizeof(union cell), compare_widths);
}
