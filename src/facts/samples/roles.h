// What a kernel function on a stack says about a sample. Each place is judged once, by its name.
#pragma once

#include "symbols/symbolizer.h"

enum place_role {
	PLACE_ORDINARY = 1,
	PLACE_SCHEDULER, // it only switches tasks, or traces that
	PLACE_INTERRUPT, // all that it calls runs for an interrupt, not for the task
	PLACE_IDLE_LOOP,
};

// Starts zeroed but for the catalog. Its owner frees `by_place`.
struct place_roles {
	const struct catalog *catalog;
	ARRAY(uint8_t) by_place;
};

enum place_role place_role_judge(const struct place *place) RARE;

static inline enum place_role place_role(struct place_roles *roles, uint32_t id)
{
	uint8_t *role = &ARRAY_AT(roles->by_place, id);

	if (UNLIKELY(!*role))
		*role = (uint8_t)place_role_judge(&roles->catalog->places.items[id]);
	return *role;
}

static inline bool stack_has_role(struct place_roles *roles, struct place_list stack,
				  enum place_role role)
{
	for (size_t i = 0; i < stack.count; i++)
		if (place_role(roles, stack.ids[i]) == role)
			return true;
	return false;
}
