// The stalls that the page shows in full and explains: those that the findings point at, and the
// longest waits and blocked times.
#pragma once

#include "report/cast.h"

enum { MOST_STALLS = 18 };

struct stall {
	const struct task *task; // of the first pass; may be NULL unless there is an interval
	int64_t start_ns, duration_ns;
	int32_t cpu; // or NO_ID
	const struct interval *interval; // NULL for what `why` does not explain, such as a syscall
};

typedef ARRAY(struct stall) stall_list;

// Longest first. `result` holds the other analyses' tables. The caller frees the items.
stall_list page_stalls_choose(const struct census *census, const struct cast *cast,
			      const struct result *result);

// Reads the trace again, and adds the tables `stalls`, `stall_text`, `stall_causes` and
// `stall_chain`. They are those of `why`, with a first column `stall` that numbers the stalls.
struct error *page_stalls_explain(const stall_list *stalls, struct context *context,
				  struct result *result) MUST_USE;
