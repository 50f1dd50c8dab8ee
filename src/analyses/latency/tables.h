// The tables of `latency`.
#pragma once

#include "analyses/analysis.h"
#include "facts/pair_stats.h"

extern const struct table_spec latency_table, sequence_table, worst_table, histogram_table,
	slowest_table, instances_table;

// What to make of a collector's pairs.
struct latency_report {
	const struct context *context;
	struct latency_collector *collector;
	bool per_task, histogram;
	bool keeps_order; // rows follow their names' indexes, as the steps of a sequence do
	const struct pair_name *whole; // goes to the table `sequence`; may be NULL
};

// What the closing sentences need.
struct latency_outline {
	int64_t unmatched, overlapped, unfinished;
	struct pair slowest; // that did not sleep on purpose; its name is NULL if there is none
};

struct latency_outline latency_add_tables(const struct latency_report *report,
					  struct result *result);

// A row of `worst` or of `instances`.
void latency_add_instance(const struct context *context, struct table *table,
			  const struct pair *pair);
