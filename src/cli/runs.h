// Runs a job on one trace or on several at once, with progress and warnings on stderr.
#pragma once

#include "cli/command.h"
#include "engine/engine.h"

// `engine_run`, with progress and then the warnings.
struct error *run_job(struct job job, struct result *result) MUST_USE;

struct run {
	const char *path;
	struct result result;
	struct error *failure;
};

typedef ARRAY(struct run) run_list;

void run_list_deinit(run_list *runs);

// Runs `job` on the path of each run, on as many threads as --jobs allows, and then prints the
// warnings in order. A trace that fails leaves its error in its run; only wrong usage is returned.
// If `stacked` is given, its sink takes the rows of a streamed table, trace after trace.
struct error *run_each(struct job job, run_list *runs, struct result *stacked) MUST_USE;
