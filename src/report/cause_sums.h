// A table of time by cause has a row for each culprit too, so one busy cgroup can fill the page's
// room. Bars need only its sums.
#pragma once

#include "table/result.h"

// For each such table NAME, adds NAME_sums with one row for each owner and cause.
void page_add_cause_sums(struct result *result);
