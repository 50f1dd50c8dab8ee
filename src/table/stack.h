// The results of several traces as one, in which each table has a first column `trace`.
#pragma once

#include "table/result.h"

// Appends one row of `table` to its namesake in `into`, which is made at first need. `streams` says
// whether that may be a streamed table. Returns false once the output wants no more rows.
bool result_stack_row(struct result *into, const char *trace, const struct table *table,
		      const union cell *row, bool streams);

// Appends every table of `from`.
void result_stack(struct result *into, const char *trace, const struct result *from);
