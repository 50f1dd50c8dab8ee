// Polls /proc and cpufreq into a ferret trace. It needs neither perf nor privileges, and leaves out
// the frequencies that the machine does not have.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

// A zeroed set polls every thread of the machine until it is interrupted.
struct poller_options {
	pid_t process; // only this one's threads, until it exits
	bool with_self; // and those of the calling process

	// Polling also ends when this process exits, or after so long. A child is not reaped.
	pid_t until_exit_of;
	int64_t duration_ns;

	// By default half a tick for one process. For all it is 50 ms, or as much longer as keeps
	// the poller to a tenth of a CPU.
	int64_t period_ns;

	int32_t cpu_count; // CPUs from 0 up; by default those present
	const char *watched; // a program's name, for the trace's header; may be NULL
	bool hides_spaces; // in names, as underscores, which is all that the original ferret.py
			   // reads
	const char *proc_root, *sys_root; // if not /proc and /sys
};

struct poller_totals {
	int64_t samples, threads; // the most in one sample
	bool has_frequencies;
	int signal; // that ended it, or 0
};

// Writes whole samples to `out`, and flushes it. SIGINT, SIGTERM and SIGHUP end it with one last
// sample and no error: it blocks them meanwhile, so start any child first, and have no other thread
// that takes them.
struct error *poller_run(const struct poller_options *options, struct buffer *out,
			 struct poller_totals *totals) MUST_USE;

// Waits for another process whose argv[0] is `program`. ERR_NO_ANSWER if none appears in time.
struct error *poller_await_program(const char *proc_root, const char *program, int64_t timeout_ns,
				   pid_t *pid) MUST_USE;
