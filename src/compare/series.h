// One table's measures in every run of a comparison, matched by the rows' keys.
#pragma once

#include "compare/comparison.h"

// A row, as it is known across the runs.
struct series_row {
	struct str family; // its `kind` or `event`, where the table has one
	struct str name; // its other keys
	struct str task, culprit; // those among them, or unknown
	struct word word; // what its closed columns say of it
	bool is_on_side[2];
	uint32_t pool; // the row of `pools` that it is a part of
	size_t members; // of a pool
	size_t last_run; // that had it, counted from 1
	double *values; // by measure, then by run; NaN where unknown
};

struct series_rows {
	struct intern keys;
	ARRAY(struct series_row) all; // by id in `keys`
};

struct series {
	const struct comparison *comparison;
	const struct table_spec *spec;
	ARRAY(struct column) measures; // those that every run knows equally well
	bool lost_a_cost; // one is left out, because runs differ in the evidence for it
	struct series_rows rows, pools; // with tasks by member, and by pool
	struct intern unshared_families; // that some run did not record
	struct arena arena;
};

// Every run must have the table.
void series_init(struct series *series, const struct comparison *comparison, const char *table);
void series_deinit(struct series *series);

struct estimate series_estimate(const struct series *series, const struct series_row *row,
				size_t measure);

// The index of the first measure with a role or a meaning, or -1.
int series_find_role(const struct series *series, enum column_role role);
int series_find_meaning(const struct series *series, enum column_meaning meaning);

// The row of a table that has a task's name as its only key, or NULL.
const struct series_row *series_find_task(const struct series *series, struct str name);
