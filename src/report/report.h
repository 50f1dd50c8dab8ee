// One self-contained page about one trace or several. docs/commands/report.md describes it.
#pragma once

#include "base/buffer.h"
#include "engine/engine.h"

// The views on which a page can open, as an option's choices.
#define REPORT_VIEWS                                                                               \
	"overview|timeline|breakdown|deadlines|path|tasks|cores|heat|kvm|latency|profile|load|"    \
	"compare"

struct report_request {
	const char *const *paths; // with several, the others are compared with the first
	size_t count;
	const char *const *names; // of the runs; NULL takes them from the paths

	// For reading, filters and naming; may be NULL. `options_set` makes them from code.
	const struct options *options;

	const char *title; // NULL names the page after its runs
	const char *view; // one of REPORT_VIEWS; NULL is the overview, or the comparison
	bool redact;

	bool is_last; // as in `struct job`

	// Runs each job, which lets a caller show progress and warnings: `run_job` in cli/runs.h.
	struct error *(*run)(struct job job, struct result *result);
};

// Writes nothing if it fails.
struct error *report_write(const struct report_request *request, struct buffer *out) MUST_USE;
