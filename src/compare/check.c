#include "compare/check.h"

#include <inttypes.h>

#include "base/lines.h"
#include "base/units.h"

static const struct column rule_columns[] = {
	{"rule", COL_TEXT, ROLE_KEY, 1},      {"name", COL_TEXT, ROLE_KEY, 2},
	{"value", COL_VALUE, ROLE_DETAIL, 1}, {"limit", COL_VALUE, ROLE_DETAIL, 3},
	{"passed", COL_BOOL, ROLE_DETAIL, 1}, {"reason", COL_TEXT, ROLE_DETAIL},
	{"tid", COL_ID, ROLE_KEY, 4},
};
const struct table_spec rules_table = {"rules", "Rules, failures first",
				       TABLE_COLUMNS(rule_columns)};

void rule_set_deinit(struct rule_set *set)
{
	ARRAY_EACH(rule, set->rules)
		rule_destroy(*rule);
	free(set->rules.items);
}

struct error *rule_set_add(struct rule_set *set, struct str text)
{
	struct rule *rule;

	TRY(rule_create(text, set->tables, &rule));
	ARRAY_PUSH(set->rules, rule);
	return NULL;
}

// A rule has no use for a comment sign after a space, nor for the quotes that a shell or a
// spreadsheet puts around it, nor for a spreadsheet's empty cells.
static struct str rule_in_line(struct str line)
{
	line = str_trim(line);
	if (str_starts(line, "#") || str_starts(line, "\"#"))
		return STR("");
	for (size_t at = line.length; at-- > 1 && line.data[at] != ']';)
		if (line.data[at] == '#' && is_space(line.data[at - 1]))
			line.length = at;
	while (line.length &&
	       (is_space(line.data[line.length - 1]) || strchr(",;", line.data[line.length - 1])))
		line.length--;
	if (line.length >= 2 && strchr("'\"", line.data[0]) &&
	    line.data[line.length - 1] == line.data[0])
		line = str_skip(str_head(line, line.length - 1), 1);
	return line;
}

struct error *rule_set_load(struct rule_set *set, struct input *input)
{
	CLEANUP(lines_deinit) struct lines lines;
	size_t before = set->rules.count;

	lines_init(&lines, input);
	for (struct str line;;) {
		TRY(lines_next(&lines, &line));
		if (!line.data)
			break;

		struct str text = rule_in_line(line);
		struct error *err = text.length ? rule_set_add(set, text) : NULL;

		if (err) {
			err->place = xformat("line %" PRIu64, lines.number);
			return error_in_file(err, input_name(input));
		}
	}
	if (input_damage(input))
		return error_in_file(error_create(ERR_BAD_DATA, "%s", input_damage(input)),
				     input_name(input));
	if (set->rules.count == before)
		return error_in_file(error_create(ERR_USAGE, "it holds no rule"),
				     input_name(input));
	return NULL;
}

// A cell as a selector sees it; unknown for null.
static struct str selectable_text(const struct table *table, size_t row, const char *name,
				  struct buffer *scratch)
{
	int index = table_find_column(table, str_from(name));

	if (index < 0 || cell_is_null(&table->spec.columns[index], table_row(table, row)[index]))
		return STR_UNKNOWN;

	const struct column *column = &table->spec.columns[index];
	union cell cell = table_row(table, row)[index];

	scratch->length = 0;
	if (column_is_text(column))
		return cell.text;
	if (column->type == COL_BOOL)
		return str_from(cell.number ? "true" : "false");
	if (column_is_real(column))
		buffer_real(scratch, cell.real);
	else
		buffer_int(scratch, cell.number);
	return buffer_view(scratch);
}

static bool is_selected(const struct rule *rule, const struct table *table, size_t row)
{
	SCOPED_BUFFER struct buffer scratch = {0};

	ARRAY_EACH(selector, rule->selectors) {
		struct str text = selectable_text(table, row, selector->column, &scratch);

		if ((text.data && pattern_matches(selector->pattern, text)) == selector->negated)
			return false;
	}
	return true;
}

// What is said of one rule and one row.
struct outcome {
	struct str name;
	int64_t tid;
	union cell value;
	const char *reason; // why there is no value
};

static bool add_outcome(struct table *table, const struct rule *rule, struct outcome outcome)
{
	const struct column *column = rule->column;
	bool passed = false;

	if (outcome.reason)
		outcome.value = cell_null(column);
	else if (cell_is_null(column, outcome.value))
		outcome.reason = "the trace does not tell this value";
	else
		passed = rule->passing &
			 1U << (cell_compare(column, outcome.value, rule->limit) + 1);
	TABLE_ADD(table, CELL_CSTR(rule->text), CELL_TEXT(outcome.name),
		  cell_typed(column->type, outcome.value), cell_typed(column->type, rule->limit),
		  CELL_INT(passed), CELL_CSTR(outcome.reason), CELL_INT(outcome.tid));
	return passed;
}

static bool check_row(struct table *table, const struct rule *rule, const struct table *source,
		      size_t row)
{
	SCOPED_BUFFER struct buffer name = {0};
	int index = table_find_column(source, str_from(rule->column->name));

	table_name_row(source, row, &name);
	if (!name.length)
		buffer_str(&name, table_row_family(source, row));
	return add_outcome(table, rule,
			   (struct outcome){
				   .name = name.length ? buffer_view(&name) : STR_UNKNOWN,
				   .tid = table_find_column(source, STR("tid")) < 0
						  ? UNKNOWN
						  : table_cell(source, row, "tid").number,
				   .value = index < 0 ? cell_null(rule->column)
						      : table_row(source, row)[index],
			   });
}

static const char *why_absent(const struct table_spec *spec, const struct result *answers,
			      struct arena *arena)
{
	ARRAY_EACH(refusal, answers->refusals)
		if (caveat_concerns(refusal, spec->name))
			return refusal->text.data;
	return spec->needs
		       ? arena_format(arena, "the table %s needs %s", spec->name, spec->needs).data
		       : "the trace cannot give this table";
}

static bool check_rule(struct table *table, const struct rule *rule, const struct result *answers)
{
	const struct table *source = result_find_table(answers, rule->table->name);
	bool counts = !strcmp(rule->column->name, RULE_ROW_COUNT), passed = true;
	struct outcome whole = {.tid = UNKNOWN, .value.number = 0};

	for (size_t row = 0; source && row < source->row_count; row++) {
		if (!is_selected(rule, source, row))
			continue;
		whole.value.number++;
		if (!counts)
			passed &= check_row(table, rule, source, row);
	}
	if (!source)
		whole.reason = why_absent(rule->table, answers, &table->arena);
	else if (answers->is_of_nothing)
		whole.reason = "the filters leave nothing of the trace";
	else if (!counts && !whole.value.number)
		whole.reason = "no row matches";
	return counts || whole.reason ? add_outcome(table, rule, whole) : passed;
}

bool rule_set_check(const struct rule_set *set, const struct result *answers, struct result *result)
{
	struct table *table = result_add_table(result, &rules_table);
	size_t failed = 0;

	ARRAY_EACH(rule, set->rules) {
		size_t first = table->row_count;

		failed += !check_rule(table, *rule, answers);
		for (size_t row = first; row < table->row_count; row++) {
			struct str reason = table_cell(table, row, "reason").text;

			if (reason.data)
				result_warn(result, "'%s' fails because %.*s", (*rule)->text,
					    STR_ARGS(reason));
		}
	}
	table_sort(table, "passed", RISING);
	result->heading = arena_copy(&result->arena, answers->heading);
	if (failed)
		result_remark(result, "FAILED: %zu of %zu rule%s.", failed, set->rules.count,
			      plural((int64_t)set->rules.count));
	else
		result_remark(result, "Passed: %zu rule%s.", set->rules.count,
			      plural((int64_t)set->rules.count));
	return !failed;
}
