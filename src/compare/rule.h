// A rule of `check`:
//
//	rule      = quantity COMPARISON limit
//	quantity  = reference | "sum(" reference ")"
//	reference = TABLE [ "[" selector { "," selector } "]" ] "." COLUMN
//	limit     = VALUE | ("+" | "-") (VALUE | PERCENTAGE)
#pragma once

#include "compare/selector.h"

// Stands for the number of rows that the selectors leave.
#define RULE_ROW_COUNT "rows"

enum rule_form { RULE_EACH_ROW, RULE_COUNT, RULE_SUM };

enum limit_form {
	LIMIT_IS_ABSOLUTE,
	LIMIT_ADDS_TO_BASE,
	LIMIT_IS_SHARE_OF_BASE, // 0.1 for +10%
};

struct rule {
	char *text;
	const struct table_spec *table;
	ARRAY(struct selector) selectors;
	const struct column *column;
	enum rule_form form;
	unsigned passing; // the outcomes of comparing a value with the limit that pass
	enum limit_form limit_form;
	amount limit;
};

// `tables` are those that a rule may name, ending in NULL. A fault is ERR_USAGE, and its remedy
// points at the place. A relative limit is one without `has_base`.
struct error *rule_create(struct str text, const struct table_spec *const *tables, bool has_base,
			  struct rule **out) MUST_USE;
void rule_destroy(struct rule *rule);
DEFINE_SCOPED(rule)

// Whether a word is meant as a rule, and not as a path.
bool rule_is_likely(const char *word);
