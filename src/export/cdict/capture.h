// Turns a trace's events into the rows of a cdict, by the rules in docs/commands/export.md.
#pragma once

#include "analyses/analysis.h"

struct cdict_request {
	struct buffer *out; // receives the file

	// Leaves out the host's events that fired in an interrupt of a guest, as `perf script`
	// does.
	bool skips_guest_samples;

	// Renames the tasks that no map names. The result must outlast the job. May be NULL.
	struct str (*rename)(void *context, int32_t tid, struct str name);
	void *context;

	// What happened.
	int64_t skipped_samples;
	bool is_written; // false if the job is lenient and the trace has nothing for a cdict
};

// Its job's argument is a `struct cdict_request`. It makes no tables.
extern const struct analysis cdict_capture;
