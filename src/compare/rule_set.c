#include "compare/rule_set.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/lines.h"
#include "base/units.h"

void rule_set_deinit(struct rule_set *set)
{
	ARRAY_EACH(rule, set->rules)
		rule_destroy(*rule);
	free(set->rules.items);
}

struct error *rule_set_add(struct rule_set *set, struct str text)
{
	struct rule *rule;

	if (set->rules.count == LIMIT_RULES)
		return error_remedy(error_create(ERR_USAGE,
						 "there are more rules than the limit of %s",
						 format_count(LIMIT_RULES).text),
				    "One rule holds for every row that its selectors choose.");
	TRY(rule_create(text, set->tables, set->has_base, &rule));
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
