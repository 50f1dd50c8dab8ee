#include "causes/common/spending.h"

static int64_t slot_number(const struct machine_cgroup *limit, int64_t time_ns)
{
	return time_ns / MAX(limit->cpu_period_ns / SLOTS_IN_PERIOD, 1);
}

void spending_add(struct spending *self, const struct machine_cgroup *limit, int64_t end_ns,
		  int64_t run_ns)
{
	int64_t number = slot_number(limit, end_ns);
	__typeof__(self->slots[0]) *slot = &self->slots[(uint64_t)number % SPENDING_SLOTS];

	if (slot_number(limit, slot->last_end_ns) != number)
		slot->run_ns = 0;
	accumulate(&slot->run_ns, run_ns);
	slot->last_end_ns = end_ns;
}

// The kernel charges at each tick, and what a period overdraws the next one lacks. So two periods
// together count too, and any period if the kernel counted nearly all as throttled.
int64_t spending_ran_out_ns(const struct spending *self, const struct machine_cgroup *limit,
			    int64_t refill_ns)
{
	int64_t nearly_all_ns = limit->cpu_quota_ns - limit->cpu_quota_ns / 10;
	int64_t periods = CGROUP_RISE(limit, periods);
	bool always_runs_out =
		periods > 0 && CGROUP_RISE(limit, throttled_periods) >= periods - periods / 5;
	int64_t in_one_ns = 0, in_two_ns = 0, last_ns = UNKNOWN;

	for (size_t i = 0; i < SPENDING_SLOTS; i++) {
		int64_t end_ns = self->slots[i].last_end_ns;

		if (end_ns <= 0 || end_ns > refill_ns ||
		    (refill_ns - end_ns) / 2 >= limit->cpu_period_ns)
			continue;
		accumulate(&in_two_ns, self->slots[i].run_ns);
		if (refill_ns - end_ns < limit->cpu_period_ns)
			accumulate(&in_one_ns, self->slots[i].run_ns);
		last_ns = MAX(last_ns, end_ns);
	}
	return known_if((always_runs_out && in_one_ns) || in_one_ns >= nearly_all_ns ||
				in_two_ns / 2 >= nearly_all_ns,
			last_ns);
}
