// Many small allocations with one lifetime. An arena starts zeroed.
#pragma once

#include <stddef.h>

#include "base/memory.h"
#include "base/str.h"

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
};

void arena_deinit(struct arena *arena);

// Ends the life of everything allocated, and keeps some memory for reuse.
void arena_reset(struct arena *arena);

// Zeroed, aligned to 8 bytes, and never moved.
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));

#define ARENA_NEW(arena, type) ((type *)arena_alloc((arena), sizeof(type)))

// A copy that is also terminated by a NUL. Unknown text stays unknown.
struct str arena_copy(struct arena *arena, struct str text);
struct str arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
