// Records the whole machine with perf, for a time or around a command.
#pragma once

#include "record/child.h"

struct perf_job {
	const char *perf; // the program; NULL for the one on the PATH
	const char *const *words; // what to record, ending in NULL: {"-e", "sched:*", "-g", NULL}
	bool without_symbols; // there are no samples or stacks to name, so perf can finish sooner
	const char *path; // appears once it is whole; see `recording_make_way` for an earlier one

	// Recording ends with the first of these, or with SIGINT, SIGTERM or SIGHUP.
	int64_t duration_ns; // 0 for no limit
	const char *const *command; // ending in NULL; may be NULL. It starts once events are on
	const int *streams; // the command's; NULL for ours
	bool hides_secrets; // from the command; perf never sees them. See `child_setup`

	// Called once events are on, and then every second. May be NULL.
	void (*tick)(void *context);
	void *context;

	int64_t buffer_mb; // for each CPU; 0 for as much as the machine allows
	const char *root; // where /proc and /sys are, if not in /
};

// It starts zeroed.
struct perf_outcome {
	struct child command;
	bool stopped_command; // it outlasted the recording
	int signal; // that ended the recording, or 0
	char *kept_as; // where an earlier recording went, or NULL
};

// Adds -a, -o and the size of the buffers to the job's words. perf's own messages are kept back,
// and become the error's cause if it fails; a command that fails is no error. The signals are
// blocked meanwhile, so have no other thread that takes them.
struct error *perf_record(const struct perf_job *job, struct perf_outcome *outcome) MUST_USE;
void perf_outcome_deinit(struct perf_outcome *outcome);
