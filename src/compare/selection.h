// What one rule measures in one result, before any limit is applied.
#pragma once

#include "compare/rule.h"

// One row's value, or the count or the sum of all the rows.
struct reading {
	struct bounds bounds;
	size_t row; // for RULE_EACH_ROW
};

struct selection {
	const struct table *table;
	ARRAY(struct reading) readings;
	struct doubt doubt; // for RULE_EACH_ROW: why there may be further rows
	bool names_no_task; // it counts the rows of a task that the trace does not have
	struct str failure; // why there is nothing to read, as a clause after "because"; or unknown
};

// `failure` lives as long as both `result` and `arena`.
void selection_init(struct selection *selection, const struct rule *rule,
		    const struct result *result, struct arena *arena);
void selection_deinit(struct selection *selection);
