// The rows that a query gives. SQL's values carry their own types, while a table's columns have one
// each, so the rows wait in a spool until all have been seen. An answer starts zeroed.
#pragma once

#include "base/spool.h"
#include "table/result.h"

struct sqlite3_stmt;

struct answer {
	ARRAY(struct answer_column) columns;
	int64_t rows;
	struct spool spool;
	struct arena arena;
};

void answer_deinit(struct answer *answer);

// Call the first once, and the second for each row.
void answer_start(struct answer *answer, struct sqlite3_stmt *statement);
struct error *answer_add_row(struct answer *answer, struct sqlite3_stmt *statement) MUST_USE;

// Adds it as a table, which is streamed if `result` offers a sink.
struct error *answer_add_to(struct answer *answer, const char *name, bool for_people,
			    struct result *result) MUST_USE;
