// The tables that a query can name: those of every analysis, and the two that are streamed.
#pragma once

#include <sqlite3.h>

#include "analyses/analysis.h"

struct stored_table {
	char *name;
	const struct table_spec *spec;
	const struct analysis *analysis;
	const struct option_spec *flag; // that the analysis needs to make it, or NULL
	bool is_wanted, is_filled;
};

typedef ARRAY(struct stored_table) stored_tables;

// Creates them empty, and describes all in the tables `tables` and `columns`.
struct error *schema_create(sqlite3 *db, stored_tables *out) MUST_USE;
void schema_deinit(stored_tables *tables);

// "(tid ID_INT, ...)". A column's declared type tells `column_type_declared` what it holds.
void schema_write_columns(struct buffer *sql, const struct table_spec *spec);

// False if the declaration is none of ours.
bool column_type_declared(const char *declaration, enum column_type *out);

// "INSERT INTO name VALUES (?, ...)"
struct error *insertion_prepare(sqlite3 *db, const char *name, size_t columns, sqlite3_stmt **out)
	MUST_USE;

// Text is borrowed until the statement is next run.
void cell_bind(sqlite3_stmt *statement, size_t index, const struct column *column, union cell cell);

// Runs a statement that gives no rows, and resets it.
struct error *statement_run(sqlite3_stmt *statement) MUST_USE;
struct error *sql_execute(sqlite3 *db, const char *sql) MUST_USE;

// For a failure of our own statements, which only a full disk or the like can cause.
struct error *sql_failure(sqlite3 *db) NEW_ERROR;

// A database that moves to a temporary file when it outgrows its cache.
struct error *scratch_database_open(sqlite3 **out) MUST_USE;

static inline void statement_cleanup(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define SCOPED_STATEMENT CLEANUP(statement_cleanup)
