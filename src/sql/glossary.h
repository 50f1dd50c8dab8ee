// What tables and columns mean, in a line each. NULL for one that has no entry.
#pragma once

const char *table_meaning(const char *table);
const char *column_meaning(const char *table, const char *column);
