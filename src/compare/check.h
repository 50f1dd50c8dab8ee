// Holds a result against rules. A rule never passes for want of data.
#pragma once

#include "compare/comparison.h"
#include "compare/rule_set.h"

extern const struct table_spec rules_table;

// Adds the table `rules` to `result`, and returns whether every rule holds for `answers`. A row
// that fails with a null `reason` is surely broken; one with a reason could not be decided.
bool rule_set_check(const struct rule_set *set, const struct result *answers,
		    struct result *result);

// The same for the last run of a comparison, whose other runs are the bases.
bool rule_set_check_against_base(const struct rule_set *set, const struct comparison *comparison,
				 struct result *result);
