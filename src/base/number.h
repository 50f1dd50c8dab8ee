// Integers that may be unknown, and arithmetic that hostile input cannot overflow.
#pragma once

#include <stdint.h>

// An int64_t that the trace cannot tell. Tables turn it into null.
#define UNKNOWN INT64_MIN

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

// Saturates at +-INT64_MAX, so a sum never becomes UNKNOWN by accident.
static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_expect_with_probability(__builtin_add_overflow(a, b, &sum), 0, 1))
		return b < 0 ? -INT64_MAX : INT64_MAX;
	return __builtin_expect_with_probability(sum == UNKNOWN, 0, 1) ? -INT64_MAX : sum;
}

static inline void accumulate(int64_t *sum, int64_t amount)
{
	*sum = add_saturating(*sum, amount);
}

static inline int64_t known_if(_Bool known, int64_t value)
{
	return known ? value : UNKNOWN;
}
