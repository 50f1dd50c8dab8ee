#include "trace/copies.h"

// Only interrupts come between the copies of an event.
enum { REMEMBERED = 4, MOST_KEYS = 1 << 17 };
static const int64_t LONGEST_LAG_NS = 10 * NS_PER_MS;

struct recent {
	struct original {
		const void *buffer, *last_copier;
		uint64_t digest;
		int64_t time_ns;
	} events[REMEMBERED];
	unsigned count;
};

void copies_deinit(struct copies *copies)
{
	map_deinit(&copies->recent);
	arena_deinit(&copies->arena);
}

bool copies_match(struct copies *copies, const struct event *ev, const void *buffer,
		  uint64_t digest)
{
	uint64_t key = map_key_pair(ev->type->id, (uint32_t)ev->cpu);
	struct recent *recent = map_get(&copies->recent, key);

	if (!recent && copies->recent.count >= MOST_KEYS)
		return false;
	if (!recent)
		map_put(&copies->recent, key, recent = ARENA_NEW(&copies->arena, struct recent));
	for (struct original *old = recent->events; old < recent->events + REMEMBERED; old++) {
		if (!old->buffer || old->buffer == buffer || old->last_copier == buffer ||
		    old->digest != digest || ev->time_ns - old->time_ns > LONGEST_LAG_NS)
			continue;
		old->last_copier = buffer;
		return true;
	}
	recent->events[recent->count++ % REMEMBERED] =
		(struct original){buffer, NULL, digest, ev->time_ns};
	return false;
}
