// The samples of a ferret trace, in either version. See docs/formats/ferret.md.
#pragma once

#include "base/intern.h"
#include "base/lines.h"
#include "base/map.h"
#include "trace/trace.h"

#define FERRET_STATUS_COLUMNS                                                                      \
	"pid comm ppid utime stime cutime cstime num_threads starttime processor"

// A thread in one sample.
struct ferret_poll {
	int32_t tid, cpu;
	uint32_t thread; // dense, in order of first sight; a tid with another start is another
			 // thread
	struct str name; // lives as long as the parser
	int64_t start, total_ticks;

	// Since the thread's previous sample; 0 and UNKNOWN in its first.
	int64_t gained_ticks, previous_ns;
	bool is_renamed, reuses_tid;
	struct ferret_tid *history; // the parser's own
};

struct ferret_cpu {
	bool is_listed; // in CPUList
	int64_t khz; // negative while offline
	uint64_t sample; // the last that gave its frequency
};

// Zeroed, and then given `lines` and its options.
struct ferret {
	struct lines lines;
	int version; // 1 or 2
	struct trace *trace; // takes note of lines that are skipped; without one they are errors
	struct buffer *upgraded; // if set, gets a trace of version 1 as version 2

	// Complete after the first call of `ferret_next`.
	int64_t ticks_per_s;
	ARRAY(int32_t) cpu_list; // rising

	// The present sample.
	uint64_t number; // from 1
	int64_t time_ns;
	ARRAY(struct ferret_poll) polls;
	ARRAY(int32_t) clocked; // the CPUs in its F records

	uint64_t cut_line; // the last line, if it has no end and was ignored
	int64_t backward_polls; // in which a thread's CPU time fell; they gain nothing

	ARRAY(struct ferret_cpu) cpus; // by number
	int64_t next_time_ns; // of the sample that has been announced
	bool has_next, is_skipping, header_is_over;
	uint32_t thread_count;
	struct map tids;
	struct intern names;
	struct arena arena;
	struct buffer converted;
};

void ferret_deinit(struct ferret *ferret);

// The version of a text that starts so, or 0 if it is no ferret trace.
int ferret_detect(struct str head);

// Makes the next sample the present one. `*found` is false after the last.
struct error *ferret_next(struct ferret *ferret, bool *found) MUST_USE;

static inline bool ferret_lists_cpu(const struct ferret *ferret, int32_t cpu)
{
	return (size_t)cpu < ferret->cpus.count && ferret->cpus.items[cpu].is_listed;
}

// A CPU's frequency in the present sample; UNKNOWN if it has none, or is offline.
static inline int64_t ferret_khz(const struct ferret *ferret, int32_t cpu)
{
	if ((size_t)cpu >= ferret->cpus.count || ferret->cpus.items[cpu].sample != ferret->number)
		return UNKNOWN;
	return known_if(ferret->cpus.items[cpu].khz > 0, ferret->cpus.items[cpu].khz);
}
