// The second generation of delta_processor: loops of events, their statistics and their chart.
#pragma once

#include "compat/delta/config.h"
#include "compat/delta/entries.h"

#define LOOPS_FILE "loop_diff.csv"
#define LOOPS_LOG "delta_output.log"

struct loops_request {
	const struct delta_config *config;
	const char *input, *folder, *log;
	bool per_metric;

	// Is shown each entry; may be NULL.
	void (*see)(void *self, const struct entry *entry);
	void *self;
};

// Reads the entries back, and writes every result into a folder that exists.
struct error *loops_write(const struct loops_request *request, struct entries *entries) MUST_USE;
