// This machine's clocks, as opposed to a trace's.
#pragma once

#include <time.h>

#include "base/number.h"

static inline int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
