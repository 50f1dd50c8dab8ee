// Whether a rule has come true. It is asked of `check`, run as a program of its own, so a rule here
// means just what it means there, and its memory goes back when it ends.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct verdict {
	bool is_true; // for some row, and surely so
	char text[240]; // of which row it is true; or else why nothing could be decided; or empty
};

// A wrong rule is ERR_USAGE. `rules` ends in NULL.
struct error *trigger_validate(const char *const *rules) MUST_USE;

// `trace` is an open perf.data. The rows of the tasks in `own_tids`, ending in 0, do not count, nor
// those of other recorders and checks.
void trigger_check(const char *const *rules, int trace, const int32_t *own_tids,
		   struct verdict *out);
