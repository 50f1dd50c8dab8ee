// What SQLite has against a query, as an error that points at the place.
#pragma once

#include "sql/database.h"
#include "sql/schema.h"

// `at` is in the script's text, or NULL.
struct error *complaint_at(const struct script *script, const char *at, struct error *err)
	NEW_ERROR;

// Of the connection's last failure, in the statement that starts at `script->rest`.
struct error *complaint_of(sqlite3 *db, const struct script *script) NEW_ERROR;
