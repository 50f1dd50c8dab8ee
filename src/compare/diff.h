// Compares the results of two sets of runs. It knows the tables only by what they say of
// themselves.
#pragma once

#include "compare/comparison.h"

// The tables that a comparison makes, ending in NULL.
extern const struct table_spec *const diff_tables[];

// The runs' results are made with --by-name, the bases come first, and each side has at least one.
// ERR_NO_ANSWER if the sides have nothing in common.
struct error *diff_compare(const struct compared_run *runs, size_t count, enum scaling scaling,
			   struct result *result) MUST_USE;
