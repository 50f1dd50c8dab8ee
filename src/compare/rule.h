// A rule of `check`:  TABLE [ "[" COLUMN=PATTERN, ... "]" ] "." COLUMN COMPARISON VALUE
#pragma once

#include "base/pattern.h"
#include "table/table.h"

// Stands for the number of rows that the selectors leave.
#define RULE_ROW_COUNT "rows"

struct selector {
	const char *column;
	struct pattern *pattern;
	bool negated;
};

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

struct rule {
	char *text;
	const struct table_spec *table;
	ARRAY(struct selector) selectors;
	const struct column *column;
	unsigned passing; // the outcomes of comparing a value with the limit that pass
	union cell limit; // of the column's type
};

// `tables` are those that a rule may name, ending in NULL. A fault is ERR_USAGE, and its remedy
// points at the place.
struct error *rule_create(struct str text, const struct table_spec *const *tables,
			  struct rule **out) MUST_USE;
void rule_destroy(struct rule *rule);
DEFINE_SCOPED(rule)

// Whether a word is meant as a rule, and not as a path.
bool rule_is_likely(const char *word);
