// Allocation, growable arrays and scope cleanup.
//
// Allocation never fails for the caller: counts that come from input are checked against the limits
// first, so running out of memory ends the process with a message and exit status 1.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
// For the slow path of something that is done for each event: its callers then save no registers.
#define RARE __attribute__((cold, noinline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// Runs `function(&local)` when the local goes out of scope.
#define CLEANUP(function) __attribute__((cleanup(function)))

// For a heap object with `noun_destroy`, defines what `SCOPED(noun) struct noun *local` needs.
#define DEFINE_SCOPED(noun)                                                                        \
	UNUSED static inline void noun##_cleanup(struct noun **local)                              \
	{                                                                                          \
		noun##_destroy(*local);                                                            \
	}
#define SCOPED(noun) CLEANUP(noun##_cleanup)
#define SCOPED_FREE CLEANUP(free_local)

// Moves a pointer out of a scoped local, leaving NULL behind.
#define TAKE(local)                                                                                \
	({                                                                                         \
		__typeof__(local) taken_ = (local);                                                \
		(local) = NULL;                                                                    \
		taken_;                                                                            \
	})

static inline void free_local(void *local)
{
	free(*(void **)local);
}

// Whether this build reports memory that is never freed.
#ifndef LOOKS_FOR_LEAKS
#define LOOKS_FOR_LEAKS 0
#endif

_Noreturn void out_of_memory(void);

// Zeroed memory for `count` items.
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

// A growable array. It starts zeroed; its owner frees `items`. Growth moves the items.
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

#define ARRAY_RESERVE(array, needed)                                                               \
	((needed) > (array).capacity                                                               \
		 ? (void)((array).items = array_grow((array).items, &(array).capacity, (needed),   \
						     sizeof(*(array).items)))                      \
		 : (void)0)

// Appends a value, which may be a compound literal.
#define ARRAY_PUSH(array, ...)                                                                     \
	(ARRAY_RESERVE(array, (array).count + 1), (array).items[(array).count] = (__VA_ARGS__),    \
	 (void)(array).count++)

// The item at `index`, as an lvalue. A shorter array is first extended with zeroed items, which
// suits state kept by task index, type id or CPU number.
#define ARRAY_AT(array, index)                                                                     \
	(*({                                                                                       \
		size_t at_ = (size_t)(index);                                                      \
		if (UNLIKELY(at_ >= (array).count)) {                                              \
			ARRAY_RESERVE(array, at_ + 1);                                             \
			array_zero((array).items, (array).count, at_ + 1, sizeof(*(array).items)); \
			(array).count = at_ + 1;                                                   \
		}                                                                                  \
		&(array).items[at_];                                                               \
	}))

// The item at `index` of an array of pointers, or NULL if it is shorter.
#define ARRAY_GET(array, index)                                                                    \
	(LIKELY((size_t)(index) < (array).count) ? (array).items[(size_t)(index)] : NULL)

// Loops with `item` pointing at each item in turn.
#define ARRAY_EACH(item, array)                                                                    \
	for (__typeof__((array).items + 0)(item) = (array).items;                                  \
	     (item) && (item) < (array).items + (array).count; (item)++)

void *array_grow(void *items, size_t *capacity, size_t needed, size_t size) RARE
	__attribute__((returns_nonnull));
void array_zero(void *items, size_t from, size_t to, size_t size) RARE;

enum { CACHE_LINE = 64 };

// GCC drops the call of a function that only prefetches, unless it has been inlined first. The
// empty statement keeps it for those that use this one.
static ALWAYS_INLINE void prefetch_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at);
	__builtin_prefetch((const char *)start + size - 1);
	__asm__ volatile("");
}

// For memory that another core has read last, and is slow to give up.
static ALWAYS_INLINE void prefetch_to_write(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at, 1);
}

// The item at `index`, if there is one.
#define ARRAY_PREFETCH(array, index)                                                               \
	((index) < (array).count ? prefetch_bytes(&(array).items[index], sizeof(*(array).items))   \
				 : (void)0)

// Likewise what that item, a pointer, points to.
#define ARRAY_PREFETCH_TARGET(array, index)                                                        \
	((index) < (array).count && (array).items[index]                                           \
		 ? prefetch_bytes((array).items[index], sizeof(**(array).items))                   \
		 : (void)0)

// qsort that accepts an empty array without storage.
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

// -1, 0 or 1, for comparison functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
