// The stalls that the page shows in full and explains: those that the findings point at, and the
// longest waits.
#pragma once

#include "report/cast.h"

enum { MOST_STALLS = 16 };

struct stall {
	const struct task *task; // of the first pass
	int64_t start_ns, duration_ns;
	int32_t cpu; // or NO_ID
};

typedef ARRAY(struct stall) stall_list;

// `result` holds the tables of the other analyses. The caller frees the items.
stall_list page_stalls_choose(const struct census *census, const struct cast *cast,
			      const struct result *result);

// Adds the tables `stalls`, `stall_causes` and `stall_chain`.
struct error *page_stalls_explain(const stall_list *stalls, struct context *context,
				  struct result *result) MUST_USE;
