// What queries can call besides SQLite's own functions.
#pragma once

#include "sql/schema.h"

struct error *functions_add(sqlite3 *db) MUST_USE;
