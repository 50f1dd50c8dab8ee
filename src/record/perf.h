// Records the whole machine with perf, for a time or around a command.
#pragma once

#include "record/child.h"

// For a job that takes perf's output as it comes, in the format of a pipe, and writes no file.
struct perf_stream {
	void *context;
	bool (*read)(void *context, int fd); // when there is something; false at its end
	void (*on_request)(void *context); // SIGUSR1 or SIGUSR2 has come
	bool (*wants_more)(void *context);
	const struct child *helper; // a child of the caller's, which we must not reap
};

struct perf_job {
	const char *perf; // the program; NULL for the one on the PATH
	const char *const *words; // what to record, ending in NULL: {"-e", "sched:*", "-g", NULL}
	const char *path; // appears once it is whole; see `recording_make_way` for an earlier one
	const struct perf_stream *stream; // in place of that; may be NULL
	bool compresses;

	// Recording ends with the first of these, or with SIGINT, SIGTERM or SIGHUP.
	int64_t duration_ns; // 0 for no limit
	int64_t max_bytes; // likewise. It does not end the command
	pid_t watched; // a process whose end it is; 0 for none
	const char *const *command; // ending in NULL; may be NULL. It starts once events are on
	const int *streams; // the command's; NULL for ours
	bool hides_secrets; // from the command; perf never sees them. See `child_setup`

	// Called once events are on, and then every `tick_ns`, or second. May be NULL.
	void (*tick)(void *context);
	int64_t tick_ns;

	// Called once perf has ended, if it had begun, while the command may still run. `path` is
	// where the file is for now, or NULL, and `failure` is NULL if all went well. May be NULL.
	void (*finish)(void *context, const char *path, const struct error *failure);
	void *context;

	int64_t buffer_mb; // for each CPU, a power of two; 0 for as much as the machine allows
	const char *root; // where /proc and /sys are, if not in /
};

// It starts zeroed.
struct perf_outcome {
	struct child command, perf;
	bool has_begun; // events were on
	bool stopped_command; // it outlasted the recording
	bool reached_max_bytes;
	bool was_cut_short; // perf left its file unfinished, and we made that readable
	int signal; // that ended the recording, or 0
	char *kept_as; // where an earlier recording went, or NULL
};

// Adds -a, -o and the size of the buffers to the job's words, and leaves out those that perf
// refuses and can do without. perf's own messages are kept back, and become the error's cause if it
// fails; a command that fails is no error, and one that outlives perf is awaited. The signals are
// blocked meanwhile, so have no other thread that takes them.
struct error *perf_record(const struct perf_job *job, struct perf_outcome *outcome) MUST_USE;

// Also waits until perf has gone.
void perf_outcome_deinit(struct perf_outcome *outcome);
