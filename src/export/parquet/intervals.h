// The table `intervals`: a row for each stretch of a task's life in one state.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec intervals_table;

struct interval_request {
	struct row_sink *sink; // gets the rows, once the trace has ended

	// Asked of each row as it arises, when its name is still unknown. NULL takes all.
	bool (*wants)(struct row_sink *sink, const union cell *row);
};

// The job's argument is such a request.
extern const struct analysis intervals_capture;
