// Decides which differences between runs are regressions, and ranks them.
#pragma once

#include "compare/series.h"

// In the order of the table.
enum change_verdict { REGRESSION, IMPROVEMENT, WITHIN_NOISE, CONTEXT };

struct change {
	const struct series *series; // NULL for the subject's wall time
	const struct series_row *row; // likewise
	const struct column *measure;
	struct estimate estimate;
	double delta;
	enum change_verdict verdict;
	size_t arrival;
};

// Starts zeroed but for the first two members. Its owner frees `all.items`.
struct changes {
	const struct comparison *comparison;
	const struct series *tasks; // or NULL
	ARRAY(struct change) all;
};

void changes_add_series(struct changes *changes, const struct series *series);

// Where every run records a whole job. Its `delta` is NaN otherwise.
struct change changes_add_wall_time(struct changes *changes);

void changes_rank(struct changes *changes);
