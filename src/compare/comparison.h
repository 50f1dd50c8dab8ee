// Several runs of one thing, made comparable: on one scale, and with one name for each task.
#pragma once

#include "base/options.h"
#include "compare/names.h"

// --scale.
#define SCALE_OPTION                                                                               \
	{                                                                                          \
		"scale", "WHEN",                                                                   \
			"Scale totals to the base's duration. With auto, the default, recordings " \
			"of a whole job are not scaled, and all others are.",                      \
			"auto|always|never"                                                        \
	}

enum scaling { SCALE_AUTO, SCALE_ALWAYS, SCALE_NEVER };

enum scaling scaling_from_options(const struct options *options);

struct comparison {
	const struct compared_run *runs;
	size_t count;
	struct names names;
	double *scales; // by run: what its totals are multiplied by
	double window_ns; // of the first base run; NaN if some run has no times
	enum scaling asked;
	bool is_scaled;
	size_t jobs; // how many runs record a whole job
	unsigned lacks_in_some; // the evidence that some runs have, and others lack
};

// At least one run must be on each side. It borrows them.
void comparison_init(struct comparison *comparison, const struct compared_run *runs, size_t count,
		     enum scaling scaling);
void comparison_deinit(struct comparison *comparison);

// A sentence on whether totals are scaled, and why.
struct str comparison_describe_scale(const struct comparison *comparison, struct arena *arena);

struct estimate {
	double mean[2]; // by side; NaN if unknown in any of its runs
	double error; // the standard error of their difference; NaN without repeats
	double noise; // the half-width of a 95% interval for it; likewise
};

// From one value for each run.
struct estimate comparison_estimate(const struct comparison *comparison, const double *values);
