// One table's measures in every run of a comparison, matched by the rows' keys.
#pragma once

#include "base/intern.h"
#include "compare/diff.h"

enum side { BASE, NEW };

struct comparison {
	const struct diff_run *runs;
	size_t count;
	const double *scales; // by run: what its totals are multiplied by
};

// A row, as it is known across the runs.
struct subject {
	struct str family; // its `kind` or `event`, where the table has one
	struct str name; // its other keys
	bool deliberate; // its time is spent on purpose
	bool on_side[2];
	double *values; // by measure, then by run; NaN where unknown
};

struct series {
	const struct comparison *comparison;
	ARRAY(struct column) measures; // those that every run knows
	ARRAY(struct subject) subjects; // of the families that every run has
	ARRAY(struct str) unshared_families;
	struct arena arena;
};

// False if some run lacks the table. `series_deinit` is due either way.
bool series_init(struct series *series, const struct comparison *comparison, const char *table);
void series_deinit(struct series *series);

struct estimate {
	double mean[2]; // by side; NaN if unknown in any of its runs
	double noise; // the half-width of a 95% interval for their difference; NaN without repeats
};

struct estimate series_estimate(const struct series *series, const struct subject *subject,
				size_t measure);

// The index of a measure, or -1.
int series_find_measure(const struct series *series, const char *name);
