// Limits relative to base runs. Tids differ between runs, so the rows of one name are first made
// one: totals are added, and of other values the worst stands.
#include "compare/outcome.h"

// With two or three bases, a 95% interval is so wide that twice the work would pass.
static const double MOST_STANDARD_ERRORS = 3;

struct matched_row {
	struct bounds *by_run;
	bool *is_in_run;
	int64_t tid, task_id; // in the checked run, if it has one task of this name
};

struct matching {
	const struct rule *rule;
	const struct comparison *comparison;
	struct intern keys;
	ARRAY(struct matched_row) rows;
};

static void matching_deinit(struct matching *matching)
{
	intern_deinit(&matching->keys);
	ARRAY_EACH(row, matching->rows) {
		free(row->by_run);
		free(row->is_in_run);
	}
	free(matching->rows.items);
}

static bool adds_up(const struct rule *rule)
{
	return rule->form != RULE_EACH_ROW || column_is_total(rule->column);
}

static bool is_lower_limit(const struct rule *rule)
{
	return !(rule->passing & LESS) && rule->passing & GREATER;
}

// A thread that never waited has no longest wait, and does not hide that of its namesakes.
static void keep_worst(const struct rule *rule, struct bounds *worst, struct bounds other)
{
	amount (*worse)(amount, amount) = is_lower_limit(rule) ? fminl : fmaxl;

	worst->value = worse(worst->value, other.value);
	worst->low = worse(worst->low, other.low);
	worst->high = worse(worst->high, other.high);
	if (doubt_exists(other.doubt))
		worst->doubt = other.doubt;
}

static struct matched_row *row_for(struct matching *matching, struct row_matcher *matcher,
				   size_t index)
{
	size_t runs = matching->comparison->count;
	SCOPED_BUFFER struct buffer key = {0};

	if (matching->rule->form == RULE_EACH_ROW)
		row_matcher_key(matcher, index, BY_MEMBER, &key);

	struct matched_row *row =
		&ARRAY_AT(matching->rows, intern_id(&matching->keys, buffer_view(&key)));

	if (!row->by_run) {
		row->by_run = xcalloc(runs, sizeof(struct bounds));
		row->is_in_run = xcalloc(runs, sizeof(bool));
	}
	return row;
}

static void add_run(struct matching *matching, size_t run, const struct selection *selection)
{
	const struct rule *rule = matching->rule;
	amount scale = rule->form != RULE_COUNT && column_is_total(rule->column)
			       ? matching->comparison->scales[run]
			       : 1;

	if (!selection->readings.count)
		return;

	CLEANUP(row_matcher_deinit)
	struct row_matcher matcher = row_matcher_of(&matching->comparison->names, selection->table);

	ARRAY_EACH(reading, selection->readings) {
		struct matched_row *row = row_for(matching, &matcher, reading->row);
		struct bounds bounds = reading->bounds;
		bool is_first = !row->is_in_run[run],
		     is_one = is_first && rule->form == RULE_EACH_ROW;

		bounds.value *= scale;
		bounds.low *= scale;
		bounds.high *= scale;
		if (is_first)
			row->by_run[run] = bounds;
		else if (adds_up(rule))
			bounds_add(&row->by_run[run], bounds);
		else
			keep_worst(rule, &row->by_run[run], bounds);
		row->is_in_run[run] = true;
		row->tid = is_one ? table_row_tid(selection->table, reading->row) : UNKNOWN;
		row->task_id = is_one ? table_row_task_id(selection->table, reading->row) : UNKNOWN;
	}
}

// Where a base is in doubt, the end of its bounds that makes the limit stricter stands for it.
static struct str estimate_base(const struct matching *matching, const struct matched_row *row,
				struct arena *arena, struct outcome *outcome)
{
	const struct comparison *comparison = matching->comparison;
	SCOPED_FREE double *values = xcalloc(comparison->count, sizeof(*values));
	bool is_in_a_base = false;

	for (size_t run = 0; run + 1 < comparison->count; run++) {
		const struct bounds *bounds = &row->by_run[run];
		const char *trace = comparison->runs[run].trace;

		is_in_a_base |= row->is_in_run[run];
		values[run] = (double)(is_lower_limit(matching->rule) ? bounds->high : bounds->low);
		if (!row->is_in_run[run] && !adds_up(matching->rule))
			return arena_format(arena, "the base %s has no such row", trace);
		if (isnan(values[run]))
			return arena_format(arena, "the base %s does not tell this value", trace);
		if (isinf(values[run]) || (values[run] == 0 && bounds->value > 0))
			return arena_format(arena, "in the base %s, %s", trace,
					    doubt_describe(bounds->doubt, arena).data);
	}
	if (!is_in_a_base && matching->rule->limit_form == LIMIT_IS_SHARE_OF_BASE &&
	    outcome->bounds.high > 0)
		return STR("no base has such a row");

	struct estimate estimate = comparison_estimate(comparison, values);

	outcome->base = estimate.mean[BASE];
	outcome->noise = fmin(estimate.noise, MOST_STANDARD_ERRORS * estimate.error);
	return STR_UNKNOWN;
}

static struct outcome outcome_of(const struct matching *matching, uint32_t id, struct arena *arena)
{
	const struct rule *rule = matching->rule;
	const struct matched_row *row = &matching->rows.items[id];
	size_t checked = matching->comparison->count - 1;
	struct str key = intern_text(&matching->keys, id),
		   family = str_in_field(key.data, key.length);
	struct str name =
		key.length > family.length + 1 ? str_skip(key, family.length + 1) : family;
	struct outcome outcome = outcome_without_value(rule, STR_UNKNOWN);

	outcome.name = name.length ? arena_copy(arena, name) : STR_UNKNOWN;
	if (row->is_in_run[checked]) {
		outcome.tid = row->tid;
		outcome.task_id = row->task_id;
	}
	if (row->is_in_run[checked] || adds_up(rule))
		outcome.bounds = row->by_run[checked];
	outcome.failure = estimate_base(matching, row, arena, &outcome);
	outcome.limit =
		outcome.base +
		rule->limit * (rule->limit_form == LIMIT_IS_SHARE_OF_BASE ? outcome.base : 1);
	return outcome;
}

void outcomes_against_base(const struct rule *rule, const struct comparison *comparison,
			   const struct selection *selection, struct arena *arena,
			   outcome_list *out)
{
	CLEANUP(matching_deinit)
	struct matching matching = {.rule = rule, .comparison = comparison};
	size_t checked = comparison->count - 1;

	for (size_t run = 0; run < checked; run++) {
		CLEANUP(selection_deinit) struct selection base;

		selection_init(&base, rule, comparison->runs[run].result, arena);
		if (base.failure.data) {
			ARRAY_PUSH(*out, outcome_without_value(
						 rule, arena_format(arena, "in the base %s, %.*s",
								    comparison->runs[run].trace,
								    STR_ARGS(base.failure))));
			return;
		}
		add_run(&matching, run, &base);
	}
	add_run(&matching, checked, selection);
	// A row that has gone cannot be too high.
	for (uint32_t id = 0; id < matching.rows.count; id++)
		if (matching.rows.items[id].is_in_run[checked] || !(rule->passing & LESS))
			ARRAY_PUSH(*out, outcome_of(&matching, id, arena));
}
