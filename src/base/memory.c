#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/fatal.h"

_Noreturn void out_of_memory(void)
{
	fatal("out of memory",
	      "Raise the limit (ulimit -v), or read fewer traces at once (--jobs).");
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xformat(const char *format, ...)
{
	char *text = NULL;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size)
{
	*capacity = MAX(needed, MAX(*capacity * 2, 4));
	return xrealloc(items, *capacity, size);
}

void array_zero(void *items, size_t from, size_t to, size_t size)
{
	memset((char *)items + from * size, 0, (to - from) * size);
}

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}
