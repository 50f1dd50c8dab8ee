#include "compare/check.h"

#include "base/limits.h"
#include "base/units.h"
#include "compare/outcome.h"

static const struct column rule_columns[] = {
	{"rule", COL_TEXT, ROLE_KEY, 1},      {"name", COL_TEXT, ROLE_KEY, 2},
	{"value", COL_VALUE, ROLE_DETAIL, 1}, {"limit", COL_VALUE, ROLE_DETAIL, 3},
	{"passed", COL_BOOL, ROLE_DETAIL, 1}, {"reason", COL_TEXT, ROLE_DETAIL},
	{"tid", COL_ID, ROLE_KEY, 6},         {"task_id", COL_ID},
	{"base", COL_VALUE, ROLE_DETAIL, 4},  {"noise", COL_VALUE, ROLE_DETAIL, 5},
	{"within_noise", COL_BOOL},
};
const struct table_spec rules_table = {"rules", "Rules, failures first",
				       TABLE_COLUMNS(rule_columns)};

struct checker {
	const struct result *answers;
	const struct comparison *comparison; // or NULL
	struct result *result;
	struct table *table;
	size_t unlisted;
};

struct ruling {
	bool passed;
	bool by_noise; // it is past its limit, but no further from the base than a rerun may be
	struct str reason; // why it could not be decided
};

static bool is_within_noise(const struct outcome *outcome)
{
	return fabsl(outcome->bounds.value - outcome->base) <= outcome->noise;
}

// Whether a rule would let a run pass that equals its base. Noise is no excuse for the others,
// which demand an improvement. That makes `< +10%` hold for nothing against nothing.
static bool allows_no_change(const struct rule *rule)
{
	return bounds_compare(bounds_exact(0), rule->passing, rule->limit) == YES;
}

static struct ruling judge(const struct rule *rule, const struct outcome *outcome,
			   struct arena *arena)
{
	const struct bounds *bounds = &outcome->bounds;

	if (outcome->failure.data)
		return (struct ruling){.reason = outcome->failure};
	if (isnan(bounds->value))
		return (struct ruling){.reason = STR("the trace does not tell this value")};

	enum answer answer = bounds_compare(*bounds, rule->passing, outcome->limit);

	if (answer == YES)
		return (struct ruling){.passed = true};
	if (rule->limit_form != LIMIT_IS_ABSOLUTE && allows_no_change(rule)) {
		amount below = rule->passing & LESS ? 0 : outcome->base - bounds->low;
		amount above = rule->passing & GREATER ? 0 : bounds->high - outcome->base;
		amount furthest = fmaxl(below, above);

		if (furthest <= 0 || furthest <= outcome->noise)
			return (struct ruling){.passed = true, .by_noise = furthest > 0};
	}
	return (struct ruling){.reason = answer == MAYBE ? doubt_describe(bounds->doubt, arena)
							 : STR_UNKNOWN};
}

static void add_row(struct checker *checker, const struct rule *rule, const struct outcome *outcome,
		    struct ruling ruling)
{
	enum column_type type = rule->column->type;

	TABLE_ADD(checker->table, CELL_CSTR(rule->text), CELL_TEXT(outcome->name),
		  amount_to_cell(type, outcome->bounds.value), amount_to_cell(type, outcome->limit),
		  CELL_INT(ruling.passed), CELL_TEXT(ruling.reason), CELL_INT(outcome->tid),
		  CELL_INT(outcome->task_id), amount_to_cell(type, outcome->base),
		  amount_to_cell(type, outcome->noise),
		  CELL_INT(known_if(!isnan(outcome->noise), is_within_noise(outcome))));
}

static struct outcome outcome_of_reading(const struct rule *rule, const struct table *table,
					 const struct reading *reading, struct arena *arena)
{
	struct outcome outcome = outcome_without_value(rule, STR_UNKNOWN);
	SCOPED_BUFFER struct buffer name = {0};

	outcome.bounds = reading->bounds;
	if (rule->form != RULE_EACH_ROW)
		return outcome;

	CLEANUP(row_keys_deinit) struct row_keys keys = row_keys_of(table);

	row_name(&keys, table_row(table, reading->row), &name);
	if (!name.length)
		buffer_str(&name, row_family(&keys, table_row(table, reading->row)));
	outcome.name = name.length ? arena_copy(arena, buffer_view(&name)) : STR_UNKNOWN;
	outcome.tid = table_row_tid(table, reading->row);
	outcome.task_id = table_row_task_id(table, reading->row);
	return outcome;
}

static void list_outcomes(const struct checker *checker, const struct rule *rule,
			  struct arena *arena, outcome_list *outcomes)
{
	CLEANUP(selection_deinit) struct selection selection;

	selection_init(&selection, rule, checker->answers, arena);
	if (selection.failure.data) {
		ARRAY_PUSH(*outcomes, outcome_without_value(rule, selection.failure));
		return;
	}
	if (selection.names_no_task)
		result_warn(checker->result, "'%s' names no task of this trace", rule->text);
	if (doubt_exists(selection.doubt))
		ARRAY_PUSH(*outcomes,
			   outcome_without_value(rule, doubt_describe(selection.doubt, arena)));
	if (rule->limit_form == LIMIT_IS_ABSOLUTE) {
		ARRAY_EACH(reading, selection.readings)
			ARRAY_PUSH(*outcomes,
				   outcome_of_reading(rule, selection.table, reading, arena));
	} else if (checker->comparison) {
		outcomes_against_base(rule, checker->comparison, &selection, arena, outcomes);
	} else {
		ARRAY_PUSH(*outcomes, outcome_without_value(rule, STR("there is no base run")));
	}
}

static void tell_of_noise(struct result *result, const struct rule *rule,
			  const struct outcome *outcome)
{
	result_remark(result,
		      "'%s' is past its limit%s%.*s, but passes: the change is within the noise of "
		      "the bases.",
		      rule->text, outcome->name.data ? " for " : "", STR_ARGS(outcome->name));
}

// Of the rows that could not be decided, and those that pass as noise, the first is told of.
static bool check_rule(struct checker *checker, const struct rule *rule)
{
	CLEANUP(arena_deinit) struct arena arena = {0};
	outcome_list outcomes = {0};
	bool passed = true, has_reason = false, has_noise = false;

	list_outcomes(checker, rule, &arena, &outcomes);
	ARRAY_EACH(outcome, outcomes) {
		struct ruling ruling = judge(rule, outcome, &arena);

		if (checker->table->row_count < LIMIT_RULE_ROWS || (passed && !ruling.passed))
			add_row(checker, rule, outcome, ruling);
		else
			checker->unlisted++;
		if (ruling.reason.data && !has_reason)
			result_warn(checker->result, "'%s' fails%s%.*s because %.*s", rule->text,
				    outcome->name.data ? " for " : "", STR_ARGS(outcome->name),
				    STR_ARGS(ruling.reason));
		if (ruling.by_noise && !has_noise)
			tell_of_noise(checker->result, rule, outcome);
		has_reason |= ruling.reason.data != NULL;
		has_noise |= ruling.by_noise;
		passed &= ruling.passed;
	}
	free(outcomes.items);
	return passed;
}

static bool check_rules(struct checker *checker, const struct rule_set *set)
{
	struct result *result = checker->result;
	int64_t count = (int64_t)set->rules.count, failed = 0;

	checker->table = result_add_table(result, &rules_table);
	ARRAY_EACH(rule, set->rules)
		failed += !check_rule(checker, *rule);
	table_sort(checker->table, "passed", RISING);
	result->heading = arena_copy(&result->arena, checker->answers->heading);
	if (checker->unlisted)
		result_note(result, "%s further rows were checked, and are not listed",
			    format_count((int64_t)checker->unlisted).text);
	if (failed)
		result_remark(result, "FAILED: %s of %s rule%s.", format_count(failed).text,
			      format_count(count).text, plural(count));
	else
		result_remark(result, "Passed: %s rule%s.", format_count(count).text,
			      plural(count));
	return !failed;
}

bool rule_set_check(const struct rule_set *set, const struct result *answers, struct result *result)
{
	return check_rules(&(struct checker){.answers = answers, .result = result}, set);
}

bool rule_set_check_against_base(const struct rule_set *set, const struct comparison *comparison,
				 struct result *result)
{
	size_t bases = comparison->count - 1;
	bool uses_base = false;

	ARRAY_EACH(rule, set->rules)
		uses_base |= (*rule)->limit_form != LIMIT_IS_ABSOLUTE;
	if (uses_base)
		result->opening = arena_format(
			&result->arena, "The base is %s. %s",
			bases == 1
				? comparison->runs[0].trace
				: arena_format(&result->arena, "the mean of %zu runs", bases).data,
			comparison_describe_scale(comparison, &result->arena).data);
	else
		result_warn(result, "no rule uses --base; a limit with a sign does, such as +10%%");
	return check_rules(&(struct checker){.answers = comparison->runs[bases].result,
					     .comparison = comparison,
					     .result = result},
			   set);
}
