// What a cgroup with a stored quota has run in its last few periods. On a crowded CPU no pattern
// shows throttling, but the sum does: once the quota is spent, all its tasks wait for the refill.
#pragma once

#include "trace/machine.h"

enum { SLOTS_IN_PERIOD = 32, SPENDING_SLOTS = 4 * SLOTS_IN_PERIOD };

// It starts zeroed. A run counts in the slot in which it ends.
struct spending {
	struct {
		int64_t run_ns, last_end_ns;
	} slots[SPENDING_SLOTS];
};

void spending_add(struct spending *self, const struct machine_cgroup *limit, int64_t end_ns,
		  int64_t run_ns);

// When the cgroup last ran before a refill, if it had by then spent its quota; otherwise UNKNOWN.
int64_t spending_ran_out_ns(const struct spending *self, const struct machine_cgroup *limit,
			    int64_t refill_ns);
