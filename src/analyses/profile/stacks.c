// The table of whole stacks, from which folded output and flame graphs are made.
#include "analyses/profile/report.h"

static const struct column stack_columns[] = {
	{"event", COL_TEXT, ROLE_KEY, 3, .origin = TEXT_EITHER},
	{"stack", COL_TEXT, ROLE_KEY, 1, .origin = TEXT_STACK},
	{"samples", COL_COUNT, ROLE_TOTAL, 1},
	{"weight", COL_COUNT, ROLE_TOTAL, 2},
};
const struct table_spec stacks_table = {"stacks",
					"Stacks",
					TABLE_COLUMNS(stack_columns),
					.needs = "--stacks",
					.when_empty = "No sample passes the filters.",
					.chart = {CHART_FLAME, "Flame graph", .labels = "stack",
						  .values = "weight", .apart = "event",
						  .axis = "samples"}};

struct folding {
	struct intern labels; // of frames
	ARRAY(uint32_t) of_place; // one more than the id of its label
	struct intern stacks; // each key is 32-bit words: a meter's index, then labels, root first
	ARRAY(struct folded {
		const struct meter *meter;
		struct amount amount;
		uint32_t id;
	})
	sums;
	struct buffer text, key;
};

static void folding_deinit(struct folding *folding)
{
	intern_deinit(&folding->labels);
	intern_deinit(&folding->stacks);
	free(folding->of_place.items);
	free(folding->sums.items);
	buffer_deinit(&folding->text);
	buffer_deinit(&folding->key);
}

static uint32_t label_for(struct folding *folding, struct str name, bool in_brackets)
{
	struct buffer *text = &folding->text;

	text->length = 0;
	buffer_text(text, in_brackets ? "[" : "");
	for (size_t i = 0; i < name.length; i++)
		buffer_char(text, name.data[i] == ';' ? ':' : name.data[i]);
	buffer_text(text, in_brackets ? "]" : "");
	return intern_id(&folding->labels, buffer_view(text));
}

// A frame without a symbol goes by its binary, in brackets.
static uint32_t label_of_place(struct folding *folding, const struct catalog *catalog, uint32_t id)
{
	uint32_t *number = &ARRAY_AT(folding->of_place, id);
	const struct place *place = &catalog->places.items[id];

	if (!*number) {
		struct str binary = place->binary->name.data ? place->binary->name : STR("unknown");

		*number = 1 + (place->symbol.data
				       ? label_for(folding, place->symbol, false)
				       : label_for(folding, binary, !str_starts(binary, "[")));
	}
	return *number - 1;
}

static void put_word(struct buffer *key, uint32_t word)
{
	buffer_write(key, &word, sizeof(word));
}

static uint32_t word_at(struct str key, size_t index)
{
	return load_u32(key.data + index * sizeof(uint32_t), false);
}

// Stacks that differ only in what is not shown, such as the thread or the CPU, become one.
static void fold(struct folding *folding, const struct profile_report *report, uint32_t stack_id)
{
	const struct profile_tally *tally = report->tally;
	struct str stack = intern_text(&tally->stacks, stack_id);
	const struct bucket *bucket = tally->buckets.items[word_at(stack, 0)];
	const struct group *group;

	if (!report_group_of(report, bucket, &group))
		return;
	folding->key.length = 0;
	put_word(&folding->key, bucket->meter->index);
	if (group)
		put_word(&folding->key,
			 label_for(folding, group->name.data ? group->name : STR("[unknown]"),
				   false));
	for (size_t i = stack.length / sizeof(uint32_t); --i;)
		put_word(&folding->key, label_of_place(folding, tally->catalog, word_at(stack, i)));

	uint32_t id = intern_id(&folding->stacks, buffer_view(&folding->key));
	struct folded *sums = &ARRAY_AT(folding->sums, id);

	sums->meter = bucket->meter;
	sums->id = id;
	amount_add(&sums->amount, tally->stack_amounts.items[stack_id]);
}

// Samples are the friendlier unit, and will do while they all weigh the same.
static int64_t weight_of(const struct folded *stack)
{
	return stack->meter->periods_vary ? meter_weigh(stack->meter, stack->amount)
					  : stack->amount.samples;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct folded *a = left, *b = right;

	if (a->meter != b->meter)
		return meter_compare(a->meter, b->meter);
	return weight_of(a) != weight_of(b) ? COMPARE(weight_of(b), weight_of(a))
					    : COMPARE(a->id, b->id);
}

static struct str stack_text(struct folding *folding, uint32_t id)
{
	struct str key = intern_text(&folding->stacks, id);

	folding->text.length = 0;
	for (size_t i = 1; i < key.length / sizeof(uint32_t); i++) {
		if (i > 1)
			buffer_char(&folding->text, ';');
		buffer_str(&folding->text, intern_text(&folding->labels, word_at(key, i)));
	}
	return buffer_view(&folding->text);
}

static void describe_chart(struct table *table, const struct profile_tally *tally)
{
	struct chart_spec *chart = &table->spec.chart;

	ARRAY_EACH(meter, tally->meters) {
		chart->is_preferred |= (*meter)->has_stacks;
		if ((*meter)->periods_vary && !(*meter)->lacks_periods)
			chart->axis = "the event's count";
	}
	if (!tally->choices->off_cpu)
		return;
	chart->title = "Off-CPU flame graph";
	chart->axis = "time off the CPU";
	((struct column *)table->spec.columns)[table_column(table, "weight")].type = COL_DURATION;
}

void report_add_stacks(const struct profile_report *report)
{
	struct table *table = result_add_table(report->result, &stacks_table);
	CLEANUP(folding_deinit) struct folding folding = {0};

	for (uint32_t id = 0; id < report->tally->stacks.texts.count; id++)
		fold(&folding, report, id);
	intern_deinit(&report->tally->stacks);
	sort_items(folding.sums.items, folding.sums.count, sizeof(struct folded), compare_stacks);
	ARRAY_EACH(stack, folding.sums)
		TABLE_ADD(table, CELL_TEXT(stack->meter->name),
			  CELL_TEXT(stack_text(&folding, stack->id)),
			  CELL_INT(stack->amount.samples), CELL_INT(weight_of(stack)));
	describe_chart(table, report->tally);
}
