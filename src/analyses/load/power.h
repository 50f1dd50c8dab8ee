// Follows each CPU's frequency and idle state, within the filter's window.
#pragma once

#include "analyses/analysis.h"
#include "facts/usage.h"

// A time during which a CPU's frequency was known.
struct stretch {
	int64_t start_ns, end_ns;
	int64_t clocked_ns; // all of it, unless it stands for several
	double weighted; // nanoseconds multiplied by kHz
};

// A frequency in kHz, or an idle state.
struct setting {
	int64_t value; // or UNKNOWN
	int64_t since_ns;
};

struct cpu_power {
	struct setting frequency, idle;
	uint64_t writers; // a bit for each CPU, modulo 64, that has reported this one's frequency

	// A slice is reported when it ends, and may turn out to have ended earlier than now, so the
	// stretches since the CPU's last switch are kept.
	ARRAY(struct stretch) past;
};

// One CPU's time at one frequency, or in one idle state.
struct residency {
	int32_t cpu;
	int64_t value, entries, duration_ns;
};

struct power {
	const struct context *context;
	ARRAY(struct cpu_power *) cpus; // by number; NULL for a CPU without such events
	struct map frequencies, idle_states; // residencies
	struct arena arena;
};

// Starts observing the context's model.
void power_init(struct power *power, const struct context *context);
void power_deinit(struct power *power);

// Before the first change of a frequency.
void power_follow_slices(struct power *power);

// Adds the cycles of a part of the slice that is being reported to the usage of its CPU.
void power_add_cycles(const struct power *power, int64_t start_ns, int64_t end_ns,
		      struct usage *usage);

// Ends what is still going on when the trace ends.
void power_finish(struct power *power);

// Those of the chosen CPUs, by CPU and value. The caller frees the items.
typedef ARRAY(struct residency) residency_list;
residency_list power_residencies(const struct power *power, const struct map *which);
