// Each task's longest sleep that was a delay, such as a wait for a lock. Its longest sleep of all
// is usually its own choice.
#pragma once

#include "causes/common/resolver.h"

struct sleep_delay {
	const struct task *task; // NULL if there is none
	int64_t start_ns, ns;
	enum cause_id cause;
};

struct sleep_delays;

struct sleep_delays *sleep_delays_of(struct facts *facts);

struct sleep_delay sleep_delays_longest(struct sleep_delays *self, const struct task *task);
