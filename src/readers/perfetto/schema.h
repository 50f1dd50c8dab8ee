// The names of tracepoints and of their fields, which a Perfetto trace does not hold.
#pragma once

#include <stdint.h>

enum {
	FTRACE_SCHED_SWITCH = 4,
	FTRACE_SCHED_WAKING = 20,
	FTRACE_GENERIC =
		327, // a tracepoint that Perfetto does not know, which spells out its names
};

struct event_schema {
	uint32_t number; // of its field in FtraceEvent
	const char *name;

	// Names for the numbers from 1 up, with "-" for a number that is not used. In front of one,
	// '@' marks a kernel symbol, '#' an address, and '*' a list.
	const char *fields;
};

// NULL for a number that is not listed.
const struct event_schema *event_schema_find(uint32_t number);
