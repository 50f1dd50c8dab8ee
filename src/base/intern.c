#include "base/intern.h"

#include "base/name_equal.h"

struct intern_slot {
	uint32_t hash;
	uint32_t number; // the id plus one; 0 in a free slot
};

void intern_deinit(struct intern *set)
{
	free(set->texts.items);
	free(set->slots);
	arena_deinit(&set->arena);
	*set = (struct intern){0};
}

static struct intern_slot *probe(const struct intern *set, struct str text, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct intern_slot *slot = &set->slots[at & (set->capacity - 1)];

		if (!slot->number ||
		    (slot->hash == hash && name_equal(intern_text(set, slot->number - 1), text)))
			return slot;
	}
}

static void grow(struct intern *set)
{
	SCOPED_FREE struct intern_slot *old = set->slots;
	size_t old_capacity = set->capacity;

	set->capacity = MAX(old_capacity * 2, 16);
	set->slots = xcalloc(set->capacity, sizeof(*set->slots));
	for (size_t i = 0, mask = set->capacity - 1; i < old_capacity; i++) {
		size_t at = old[i].hash & mask;

		while (old[i].number && set->slots[at].number)
			at = (at + 1) & mask;
		if (old[i].number)
			set->slots[at] = old[i];
	}
}

uint32_t intern_id(struct intern *set, struct str text)
{
	if (set->texts.count * 2 >= set->capacity)
		grow(set);

	uint32_t hash = (uint32_t)str_hash(text);
	struct intern_slot *slot = probe(set, text, hash);

	if (!slot->number) {
		ARRAY_PUSH(set->texts, arena_copy(&set->arena, text.data ? text : STR("")));
		*slot = (struct intern_slot){hash, (uint32_t)set->texts.count};
	}
	return slot->number - 1;
}

bool intern_find(const struct intern *set, struct str text, uint32_t *id)
{
	uint32_t number = set->slots ? probe(set, text, (uint32_t)str_hash(text))->number : 0;

	if (number)
		*id = number - 1;
	return number != 0;
}
