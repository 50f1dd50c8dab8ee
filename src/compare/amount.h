// The numbers in a rule, in the unit of the column that they are held against.
#pragma once

#include "table/table.h"

// Holds any cell exactly, which a double does not: a time may be 2^60 ns. NaN is null.
typedef long double amount;

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

amount amount_of_cell(const struct column *column, union cell cell);

// For a column of the type COL_VALUE.
union cell amount_to_cell(enum column_type type, amount value);

// Returns what the text should have been, or NULL if it is that. With `in_ns`, a duration needs no
// unit.
const char *amount_parse(struct str text, const struct column *column, bool in_ns, amount *out);

// "10%" is 0.1.
bool amount_parse_percent(struct str text, amount *out);
