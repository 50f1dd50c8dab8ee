// Where counters and timers fired, by symbol.
#pragma once

#include "facts/facts.h"
#include "facts/samples.h"

struct hot_symbols {
	const struct sample_facts *found; // after the last event

	struct filter *filter;
	struct samples *samples;
};

struct hot_symbols *hot_symbols_of(struct facts *facts);
