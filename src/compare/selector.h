// One condition in the brackets of a rule:  name=^audio   name==audio   run>100ms
#pragma once

#include "base/pattern.h"
#include "compare/bounds.h"

struct selector {
	const struct column *column;

	// The outcomes that choose a row. For text, a match counts as EQUAL and all else as LESS.
	unsigned passing;

	// It has one of these three.
	struct pattern *pattern;
	char *exact;
	amount limit;
};

struct selector_text {
	struct str value;
	unsigned passing;
	bool is_exact; // it was written with two equals signs
	bool in_ns; // as for `amount_parse`
};

// ERR_USAGE if it cannot be read, or can match nothing that the column holds.
struct error *selector_init(struct selector *selector, const struct column *column,
			    struct selector_text text) MUST_USE;
void selector_deinit(struct selector *selector);

// Whether no value of their column can satisfy both.
bool selectors_contradict(const struct selector *a, const struct selector *b);

// For a text column; unknown text matches nothing.
bool selector_accepts(const struct selector *selector, struct str text);

// With MAYBE, `doubt` says why. `column` is the index of the selector's column in this table.
enum answer selector_chooses(const struct selector *selector, const struct result *result,
			     const struct table *table, size_t row, size_t column,
			     struct doubt *doubt);
