// Holds a result against rules. A rule never passes for want of data.
#pragma once

#include "base/input.h"
#include "compare/rule.h"
#include "table/result.h"

extern const struct table_spec rules_table;

// Starts zeroed but for `tables`, which is as for `rule_create`.
struct rule_set {
	const struct table_spec *const *tables;
	ARRAY(struct rule *) rules;
};

void rule_set_deinit(struct rule_set *set);

struct error *rule_set_add(struct rule_set *set, struct str text) MUST_USE;

// One rule on each line; blank lines and # comments are skipped.
struct error *rule_set_load(struct rule_set *set, struct input *input) MUST_USE;

// Adds the table `rules` to `result`, and returns whether every rule holds for `answers`.
bool rule_set_check(const struct rule_set *set, const struct result *answers,
		    struct result *result);
