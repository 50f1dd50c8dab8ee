// The tables of a profile.
#pragma once

#include "analyses/profile/choices.h"
#include "analyses/sampling.h"

extern const struct table_spec profile_table, calls_table, stacks_table, totals_table,
	binaries_table;

struct profile_report {
	const struct context *context;
	const struct choices *choices;
	const struct sample_facts *facts;
	struct folded_stacks stacks; // empty unless they were kept
	struct result *result;
};

static inline union cell period_cell(const struct sampled_event *event, struct sample_sum sum)
{
	return CELL_INT(known_if(!event->lacks_periods, sum.period));
}

static inline union cell share_cell(const struct sampled_event *event, struct sample_sum part,
				    struct sample_sum whole)
{
	return cell_share(sampled_weight(event, part), sampled_weight(event, whole));
}

// A column of a table that has been made, to be adapted to what the trace holds.
static inline struct column *column_named(struct table *table, const char *name)
{
	return (struct column *)&table->spec.columns[table_column(table, name)];
}

// The main table.
struct table *profile_add_table(const struct sample_facts *facts, const struct choices *choices,
				struct result *result);

// Says what the filters hide.
void report_add_totals(const struct profile_report *report);

// The tree of --callers or --callees.
struct error *report_add_calls(const struct profile_report *report) MUST_USE;

// May prune and reorder the stacks.
void report_add_stacks(struct profile_report *report);

// Also warns of the binaries whose symbols are lacking.
void report_add_binaries(const struct profile_report *report);
