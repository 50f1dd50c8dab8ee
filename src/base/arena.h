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

void arena_add_chunk(struct arena *arena, size_t needed) RARE;

// The same, but not zeroed. The size is a small multiple of 8, and not 0.
static inline void *arena_take(struct arena *arena, size_t size)
{
	if (UNLIKELY(size > arena->left))
		arena_add_chunk(arena, size);
	arena->next += size;
	arena->left -= size;
	return arena->next - size;
}

// As `arena_alloc`, for something small, which starts at a cache line.
void *arena_alloc_lines(struct arena *arena, size_t size);

#define ARENA_NEW(arena, type) ((type *)arena_alloc((arena), sizeof(type)))

// A copy that is also terminated by a NUL. Unknown text stays unknown.
struct str arena_copy(struct arena *arena, struct str text);
struct str arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
