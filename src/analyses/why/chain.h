// The chain of wakers behind a sleep: who ended it, what that task did meanwhile, and so on.
#pragma once

#include "causes/common/resolver.h"

// A whole syscall, with the running in it.
struct call_span {
	const struct task *task;
	const struct pair_name *name;
	int64_t start_ns, end_ns;
};

typedef ARRAY(struct call_span) call_list;

enum link_kind {
	LINK_TASK, // the stalled task, or the waker of the link before
	LINK_INTERRUPT, // that ended `interval`
	LINK_CULPRIT, // the task that had the CPU for which the link before waited
};

// What a task did during the interval of the link before.
struct link {
	enum link_kind kind;
	struct interval interval; // the longest in the state that it was mostly in, clipped
	struct sleep_context context; // of that
	int64_t during_ns; // the length of the interval before
	int64_t first_ns, state_ns; // when it first was in that state, and for how long in all
	size_t intervals; // in that state
	const struct pair_name *call; // the syscall that it was mostly in, or NULL
	int64_t call_ns;
};

typedef ARRAY(struct link) chain;

// Adds the stall, and whoever is behind it, to an empty chain.
void chain_follow(struct interval_log *log, const call_list *calls, const struct interval *stall,
		  const struct sleep_context *context, chain *links);
