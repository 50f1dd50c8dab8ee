// The stalls that the page shows in full and explains: the longest waits and blocked times, the
// longest of a few other tasks, and those that the findings point at.
#pragma once

#include "analyses/analysis.h"
#include "causes/common/stalls.h"
#include "facts/longest_stalls.h"
#include "facts/pictures/scope.h"

struct page_stalls {
	struct context *context;
	struct longest_stalls *overall;
};

// In an analysis's `create`.
void page_stalls_init(struct page_stalls *stalls, struct context *context);

// `result` holds the other analyses' tables. Adds `stalls`, `stall_text`, `stall_causes` and
// `stall_chain`, which are those of `why` with a first column `stall` that numbers the stalls,
// longest first. Gives the scope a detail for each stall, and for each other interval of a finding.
struct error *page_stalls_explain(struct page_stalls *stalls, struct picture_scope *scope,
				  struct result *result) MUST_USE;
