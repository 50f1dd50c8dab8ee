// The longest waits and blocked times of a whole trace, whichever tasks they belong to.
#pragma once

#include "facts/facts.h"

enum { LONGEST_STALLS = 10 };

typedef ARRAY(struct interval) interval_list;

struct longest_stalls {
	struct filter *filter;

	// Longest first. A filter judges a task only at the end, so under one each task has a
	// list; otherwise there is one for all.
	ARRAY(interval_list) lists;
};

struct longest_stalls *longest_stalls_of(struct facts *facts);

// After the last event: at most LONGEST_STALLS, longest first. The caller frees the items.
interval_list longest_stalls_list(const struct longest_stalls *self);
