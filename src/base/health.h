// The one verdict on a trace, and the time that it leaves unknown. docs/health.md has the rules.
#pragma once

#include "base/str.h"

// From best to worst.
enum health_verdict {
	HEALTH_WHOLE, // nothing is lost, cut, skipped, contradictory or out of order
	HEALTH_PARTIAL, // nothing is broken, but something was left out or is in doubt
	HEALTH_DAMAGED, // --strict fails
};

static inline const char *health_verdict_name(enum health_verdict verdict)
{
	return verdict == HEALTH_WHOLE     ? "whole"
	       : verdict == HEALTH_PARTIAL ? "partial"
					   : "damaged";
}

// The sum of some holes. It starts zeroed, and the times mean nothing while `holes` is 0.
struct unknown_time {
	int64_t holes;
	int64_t total_ns, longest_ns;
	int64_t from_ns, to_ns; // the start of the first hole, and the end of the last
};

// Of a whole trace, whatever the filters. For one task, CPU or period, see model/holes.h.
struct health {
	enum health_verdict verdict;
	struct unknown_time cpus, tasks; // summed over them
	struct str sentence; // the verdict and its reasons; it may hold a task's name, unescaped
};
