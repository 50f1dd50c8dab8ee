// Gives each distinct run of bytes a dense id, from 0 in order of first sight, and one stable copy.
// The bytes may be a name, a stack or a packed key. A set starts zeroed.
#pragma once

#include <stdint.h>

#include "base/arena.h"

struct intern {
	ARRAY(struct str) texts; // by id; each is terminated and aligned to 8 bytes
	struct intern_slot *slots;
	size_t capacity;
	struct arena arena;
};

void intern_deinit(struct intern *set);

uint32_t intern_id(struct intern *set, struct str text);

// Looks up without adding.
bool intern_find(const struct intern *set, struct str text, uint32_t *id);

static inline struct str intern_text(const struct intern *set, uint32_t id)
{
	return set->texts.items[id];
}

// The set's own copy of `text`.
static inline struct str intern_copy(struct intern *set, struct str text)
{
	return intern_text(set, intern_id(set, text));
}
