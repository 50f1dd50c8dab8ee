// The table `intervals`: a row for each stretch of a task's life in one state.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec intervals_table;

// Its rows go to the `struct row_sink` that is the job's argument, once the trace has ended.
extern const struct analysis intervals_capture;
