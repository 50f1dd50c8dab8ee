// The rules of one `check`, from the command line and from files.
#pragma once

#include "base/input.h"
#include "compare/rule.h"

// Starts zeroed but for `tables` and `has_base`, which are as for `rule_create`.
struct rule_set {
	const struct table_spec *const *tables;
	bool has_base;
	ARRAY(struct rule *) rules;
};

void rule_set_deinit(struct rule_set *set);

struct error *rule_set_add(struct rule_set *set, struct str text) MUST_USE;

// One rule on each line; blank lines and # comments are skipped.
struct error *rule_set_load(struct rule_set *set, struct input *input) MUST_USE;
