// From a ring buffer's time stamps to nanoseconds, as the options of a trace.dat ask.
#pragma once

#include "base/arena.h"
#include "trace/event.h"

// Starts zeroed, and then changes nothing.
struct dat_clock {
	uint64_t offset_ns; // wraps around, so it may stand for a negative one
	uint32_t multiplier, shift; // of a clock that counts cycles; no multiplier otherwise

	// A guest's measurements of its distance from its host's clock, for each CPU.
	struct clock_shifts *shifts;
	size_t shifted_cpus;
	bool interpolate;
};

// Reads a TIME_SHIFT option. The caller checks the cursor for an overrun, which changes nothing.
void dat_clock_read_shifts(struct dat_clock *clock, struct arena *arena, struct cursor *cur);

uint64_t dat_clock_scale(const struct dat_clock *clock, uint32_t cpu, uint64_t stamp);

static inline int64_t dat_clock_time(const struct dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
	if (UNLIKELY(clock->multiplier || clock->shifted_cpus))
		stamp = dat_clock_scale(clock, cpu, stamp);

	uint64_t time_ns = stamp + clock->offset_ns;

	return (int64_t)clock->offset_ns < 0 && time_ns > stamp ? 0 : event_time(time_ns);
}
