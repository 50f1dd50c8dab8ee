// Compares the results of two sets of runs. It knows the tables only by their columns' roles.
#pragma once

#include "table/result.h"

// The analyses whose tables are compared, and the tables that a comparison makes; both end in NULL.
extern const char *const diff_analyses[];
extern const struct table_spec *const diff_tables[];

// One trace's result, made with --by-name so that tasks are matched by name.
struct diff_run {
	const char *trace;
	const struct result *result;
	bool is_new;
};

// At least one run must be on each side. ERR_NO_ANSWER if the sides have nothing in common.
struct error *diff_compare(const struct diff_run *runs, size_t count, struct result *result)
	MUST_USE;
