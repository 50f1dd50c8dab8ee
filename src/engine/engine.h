// Runs analyses over one trace: opens it, pumps its events through the model, and collects tables.
#pragma once

#include "analyses/analysis.h"

// --formats and --strict.
extern const struct option_spec reading_options[];

struct job {
	const char *path;
	const struct options *options; // for reading, filters, naming and the analyses; may be NULL
	const struct analysis *const *analyses; // ending in NULL; they share one pass
	bool lenient; // leave out an analysis that the trace cannot answer, and do not fail
	bool withholds_warnings; // of the analyses, for a caller that may not use their tables
	bool narrows_to_subject; // also fill `result->of_subject`; see engine/compared.h
	bool for_people;
	bool is_last; // the process ends soon, so its memory is left for the kernel to free at once
	size_t shown_rows; // if not 0: only so many rows of a list are shown, and no table on
			   // request
	size_t most_rows; // that the caller can use of a table of details; 0 for all

	// For a caller whose analyses need more than options: they find it in `context->argument`.
	void *argument;

	// Called now and then with how far reading has come: 0 to 1, or negative if unknown.
	void (*progress)(void *context, double fraction, int64_t events);
	void *progress_context;
};

// Adds to `result`, which the caller releases after a failure too. Runs on different results are
// independent, and may be on different threads.
struct error *engine_run(const struct job *job, struct result *result) MUST_USE;
