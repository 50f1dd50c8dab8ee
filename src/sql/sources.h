// The tables that are too long to store, and are read from the trace for each query.
#pragma once

#include "engine/engine.h"

typedef uint64_t column_set;

// What a query asks of a column. It only saves work: SQLite tests each row that passes again.
struct condition {
	size_t column;
	int64_t least, most; // of a number
	ARRAY(struct str) texts; // one of these
};

struct scan {
	struct row_sink sink; // first, so that it leads back here; `put` gets no table
	const struct source *source;
	column_set columns; // the others may be left null
	ARRAY(struct condition) conditions;
	struct arena arena;
};

void scan_deinit(struct scan *scan);

struct source {
	const struct table_spec *spec;
	column_set few_values; // columns that have no more values than the trace has tasks or types

	// Gives the sink the rows that pass.
	struct error *(*read)(struct job job, struct scan *scan, struct result *result);
};

// Ends in {0}.
extern const struct source sources[];

const struct source *source_find(const char *name);
