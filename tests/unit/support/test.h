// cmocka, and what it needs included first.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/str.h"

#define TEST(name) static void name(void **state UNUSED)

// Fails the test with the error's own words.
void assert_ok(struct error *err);

// The error must be there, and its cause must contain `words`. It is released.
void assert_fails(struct error *err, const char *words);

void assert_str(struct str text, const char *expected);

// A seeded generator, for property tests. `*seed` may start at any value.
uint64_t random_below(uint64_t *seed, uint64_t limit);
