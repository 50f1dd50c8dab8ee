#include "base/arena.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

enum { FIRST_CHUNK_BYTES = 4096, LARGEST_CHUNK_BYTES = 256 << 10 };

struct arena_chunk {
	struct arena_chunk *older;
	size_t size;
	_Alignas(8) char bytes[];
};

static void free_chunks(struct arena_chunk *chunk)
{
	while (chunk) {
		struct arena_chunk *older = chunk->older;

		free(chunk);
		chunk = older;
	}
}

void arena_deinit(struct arena *arena)
{
	free_chunks(arena->chunks);
	*arena = (struct arena){0};
}

void arena_reset(struct arena *arena)
{
	if (!arena->chunks)
		return;
	free_chunks(TAKE(arena->chunks->older));
	arena->next = arena->chunks->bytes;
	arena->left = arena->chunks->size;
}

void arena_add_chunk(struct arena *arena, size_t needed)
{
	size_t size = arena->chunks ? arena->chunks->size * 2 : FIRST_CHUNK_BYTES;

	size = MAX(MIN(size, LARGEST_CHUNK_BYTES), needed);

	struct arena_chunk *chunk = xrealloc(NULL, 1, sizeof(*chunk) + size);

	chunk->older = arena->chunks;
	chunk->size = size;
	*arena = (struct arena){.chunks = chunk, .next = chunk->bytes, .left = size};
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		out_of_memory();
	size = (size + 7) & ~(size_t)7;
	if (size > arena->left || !arena->next)
		arena_add_chunk(arena, size);

	char *memory = arena->next;

	assert(memory);
	arena->next += size;
	arena->left -= size;
	return memset(memory, 0, size);
}

void *arena_alloc_lines(struct arena *arena, size_t size)
{
	if (size + CACHE_LINE > arena->left)
		arena_add_chunk(arena, size + CACHE_LINE);

	size_t padding = -(uintptr_t)arena->next % CACHE_LINE;

	return (char *)arena_alloc(arena, padding + size) + padding;
}

struct str arena_copy(struct arena *arena, struct str text)
{
	if (text.data)
		text.data = memcpy(arena_alloc(arena, text.length + 1), text.data, text.length);
	return text;
}

struct str arena_format(struct arena *arena, const char *format, ...)
{
	SCOPED_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		out_of_memory();
	return arena_copy(arena, (struct str){text, (size_t)length});
}
