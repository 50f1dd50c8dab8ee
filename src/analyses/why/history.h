// What tasks did during one sleep, and the chain of wakers that it leads to. The chain is found
// backwards, so the second pass keeps episodes; when there are too many, it keeps the longest.
#pragma once

#include "model/model.h"
#include "model/pair_names.h"

struct episode {
	const struct task *task;
	int64_t start_ns, end_ns;
	enum task_state state;
	int32_t cpu;
	bool is_call; // a whole syscall, over which the task's states have episodes of their own
	const struct pair_name *call, *lock; // that the task was in as this ended, or NULL
	struct waker waker;
	const struct pair_name *interrupt; // that woke it, or NULL
};

struct history {
	int64_t start_ns, end_ns;
	size_t limit;
	int64_t shortest_ns; // of those that are still kept
	ARRAY(struct episode) episodes;
};

enum link_kind {
	LINK_TASK, // the stalled task, or the waker of the link before
	LINK_INTERRUPT, // `episode.interrupt` and `episode.waker` tell which
	LINK_HOLDER, // the task that had the CPU for which the link before waited
};

// What a task did during the episode of the link before.
struct link {
	enum link_kind kind;
	struct episode episode; // the longest in the state that it was mostly in, clipped
	int64_t during_ns; // the length of the episode before
	int64_t first_ns, state_ns; // when it first was in that state, and for how long in all
	size_t episodes; // in that state
	const struct pair_name *call; // the syscall that it was mostly in, or NULL
	int64_t call_ns;
};

typedef ARRAY(struct link) chain;

static inline bool history_wants(const struct history *history, int64_t start_ns, int64_t end_ns)
{
	return MIN(end_ns, history->end_ns) - MAX(start_ns, history->start_ns) >
	       history->shortest_ns;
}

void history_add(struct history *history, const struct episode *episode);

// Whether an interrupt ended this sleep. The idle task wakes nobody by itself.
static inline bool waker_is_interrupt(const struct waker *waker)
{
	return waker->known && (waker->interrupt || (waker->task && task_is_idle(waker->task)));
}

// Adds the stall, and whoever is behind it, to an empty chain.
void history_follow(const struct history *history, const struct episode *stall, chain *links);
