// Between which amounts the truth lies, where a trace lacks events or has holes. A rule passes only
// if it holds for all of them.
//
// For example, a task that ran for 100 ms and has 30 ms of unknown time ran for 100 to 130 ms. So
// `run < 150ms` passes, `run < 90ms` fails, and `run < 120ms` fails for want of data.
#pragma once

#include "compare/amount.h"
#include "table/result.h"

// Why an amount is not exact. It is zeroed if it is.
struct doubt {
	unsigned lacks; // the evidence that is missing
	const char *word; // whose rows were not examined, for want of that evidence
	bool has_holes;
	int64_t unknown_ns; // in those holes; 0 if the damage cannot be placed
	bool is_of_all_tasks; // and the rule might be decided for fewer
};

struct bounds {
	amount value; // what the table says
	amount low, high;
	struct doubt doubt;
};

enum answer { NO, MAYBE, YES };

static inline struct bounds bounds_exact(amount value)
{
	return (struct bounds){.value = value, .low = value, .high = value};
}

static inline bool doubt_exists(struct doubt doubt)
{
	return doubt.lacks || doubt.has_holes;
}

struct bounds bounds_of_cell(const struct result *result, const struct table *table, size_t row,
			     size_t index);

// As far as the filters leave it.
int64_t unknown_in_trace(const struct result *result);

// Why a trace's damage, or holes of this length, may have cost a table some rows.
struct doubt doubt_of_rows(const struct result *result, const struct table *table,
			   int64_t unknown_ns);

// Whether holes of this length in all have room for a row of that word.
bool holes_can_hide_word(const struct result *result, struct word word, int64_t unknown_ns);

void bounds_add(struct bounds *sum, struct bounds more);

// Whether comparing the truth with `limit` has one of the outcomes `passing`.
enum answer bounds_compare(struct bounds bounds, unsigned passing, amount limit);

// A clause that follows "because".
struct str doubt_describe(struct doubt doubt, struct arena *arena);
