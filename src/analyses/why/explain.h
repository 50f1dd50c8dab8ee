// Explains stalls, any number of them in one more pass over the trace. The caller asks for
// `resolver_of` before the first pass, finds its stalls (causes/common/stalls.h keeps each task's
// longest), and calls this after it.
#pragma once

#include "analyses/analysis.h"

extern const struct table_spec stall_table, stall_explanation_table, stall_timeline_table,
	stall_causes_table, stall_chain_table, stall_antagonists_table;

struct explain_request {
	const struct interval *stalls; // as the context's model reported them
	size_t count;
	bool timelines;

	// Whether the first result also gets that table, for the waits of its task up to that time.
	bool antagonists;
	int64_t antagonists_until_ns;
};

// Adds the tables `stall`, `explanation`, `timeline` if asked, `causes` and `chain` to each of
// `request->count` results.
struct error *stalls_explain(struct context *context, const struct explain_request *request,
			     struct result *results) MUST_USE;
