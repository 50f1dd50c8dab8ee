// What is said of one rule and one row, or of all its rows together.
#pragma once

#include "compare/comparison.h"
#include "compare/selection.h"

struct outcome {
	struct str name; // or unknown
	int64_t tid, task_id; // or UNKNOWN
	struct bounds bounds;
	amount limit;
	struct str failure; // why it cannot pass, whatever its value; or unknown

	// For a limit relative to the base, and otherwise NaN.
	amount base;
	amount noise; // how far from the base a rerun may lie; NaN with one base too
};

typedef ARRAY(struct outcome) outcome_list;

static inline struct outcome outcome_without_value(const struct rule *rule, struct str failure)
{
	return (struct outcome){.tid = UNKNOWN,
				.task_id = UNKNOWN,
				.bounds = bounds_exact(NAN),
				.limit = rule->limit_form == LIMIT_IS_ABSOLUTE ? rule->limit : NAN,
				.failure = failure,
				.base = NAN,
				.noise = NAN};
}

// Appends those of a rule with a relative limit. The last run of `comparison` is the one that is
// checked, and `selection` is of that run. Text is kept in `arena`.
void outcomes_against_base(const struct rule *rule, const struct comparison *comparison,
			   const struct selection *selection, struct arena *arena,
			   outcome_list *out);
