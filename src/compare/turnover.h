// The tasks that only one side of a comparison has.
#pragma once

#include "compare/comparison.h"

extern const struct table_spec turnover_table;

void turnover_add(const struct comparison *comparison, struct result *result);
