// `events` and `intervals` as virtual tables.
//
// The first scan of a table in a statement reads the trace. The inner table of a join is scanned
// again for each outer row, so the second scan copies its rows to an indexed temporary table.
#pragma once

#include "sql/schema.h"
#include "sql/sources.h"

// Starts zeroed, but for `get_job`.
struct virtual_tables {
	// What to read. It is asked only when a scan starts.
	struct error *(*get_job)(struct virtual_tables *self, struct job *out);

	struct result *result; // takes the warnings
	struct error *failure; // that ended the statement
	ARRAY(struct plan *) plans;
};

// `self` must outlive the connection.
struct error *virtual_tables_add(struct virtual_tables *self, sqlite3 *db) MUST_USE;

// Once a statement has been finalized.
void virtual_tables_reset(struct virtual_tables *self);
