#include "facts/usage.h"

#include <math.h>

void usage_set_deinit(struct usage_set *set)
{
	map_deinit(&set->by_key);
	free(set->latest.items);
	arena_deinit(&set->arena);
}

struct usage *usage_of(struct usage_set *set, uint32_t task, int32_t cpu)
{
	struct usage **latest = &ARRAY_AT(set->latest, task);
	uint64_t key = map_key_pair(task, (uint32_t)cpu);

	if (*latest && (*latest)->cpu == cpu)
		return *latest;
	*latest = map_get(&set->by_key, key);
	if (!*latest) {
		map_put(&set->by_key, key, *latest = ARENA_NEW(&set->arena, struct usage));
		(*latest)->cpu = cpu;
	}
	return *latest;
}

void usage_add_poll(struct usage *usage, int64_t active, int64_t khz)
{
	accumulate(&usage->active, active);
	if (khz == UNKNOWN)
		return;
	accumulate(&usage->clocked, active);
	usage->weighted += (double)active * (double)khz;
	if (!usage->polls++)
		usage->first_khz = khz;
	if (khz != usage->last_khz)
		usage->last_log = log((double)khz / (double)usage->first_khz);
	usage->last_khz = khz;
	usage->log_sum += usage->last_log;
}

void usage_merge(struct usage *into, const struct usage *from)
{
	accumulate(&into->active, from->active);
	accumulate(&into->clocked, from->clocked);
	into->weighted += from->weighted;
	if (!from->polls)
		return;
	if (!into->polls)
		into->first_khz = from->first_khz;
	into->polls += from->polls;
	into->log_sum += from->log_sum + (double)from->polls * log((double)from->first_khz /
								   (double)into->first_khz);
}

double usage_polled_mhz(const struct usage *usage)
{
	if (!usage->polls)
		return NAN;
	return (double)usage->first_khz * exp(usage->log_sum / (double)usage->polls) / 1000;
}
