// The stacks of two profiles side by side, from which a differential flame graph is drawn.
#pragma once

#include "compare/comparison.h"

extern const struct table_spec stack_changes_table;

// Adds that table, if the runs have their stacks and some event is in all of them.
void stack_changes_add(const struct comparison *comparison, struct result *result);

// Puts first the stacks that are widest in that graph.
void stack_changes_sort_by_width(struct table *table);
