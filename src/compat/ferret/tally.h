// What ferret.py reports of one trace. Unlike `load`, it refuses a malformed trace, and keeps to
// the CPUs that the trace lists.
#pragma once

#include "facts/usage.h"
#include "readers/ferret/samples.h"

struct tally_thread {
	uint32_t index; // in `usages`
	int32_t tid;
	struct str name;
	int64_t first_ns, last_ns, ticks;
};

// Zeroed, and then given its path.
struct tally {
	const char *path;
	struct ferret ferret; // owns the names, the CPU list and the tick rate
	ARRAY(struct tally_thread) threads; // those that are reported, in order of first appearance
	struct usage_set usages; // in ticks
};

void tally_deinit(struct tally *tally);

// The window is in seconds on the trace's clock; zero or less is no limit. Says on stderr what was
// left out.
struct error *tally_read(struct tally *tally, double start_s, double end_s) MUST_USE;
