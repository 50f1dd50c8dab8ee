// For each name of a syscall, interrupt, kernel lock or block request: its durations, and its
// slowest instance, over the chosen tasks.
#pragma once

#include "facts/facts.h"
#include "facts/pair_stats.h"

struct slow_pairs {
	ARRAY(struct latency_stats) by_name; // after the last event; each has a complete instance

	struct facts *facts;
	struct pair_matcher *matcher;
	struct latency_collector
		collectors[2]; // one for each matcher, whose names are numbered apart
};

struct slow_pairs *slow_pairs_of(struct facts *facts);
