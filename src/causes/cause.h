// A cause is one answer to where a task's time went. The file src/causes/NAME.c exports it as
// `NAME_cause`, which registers it. docs/causes.md tells how each is recognised.
//
// As an interval ends, the resolver asks each cause that has a clue, in order of precedence, which
// parts of it the cause claims. See common/division.h.
#pragma once

#include "causes/common/division.h"
#include "causes/common/prose.h"
#include "facts/run_queues.h"
#include "facts/sleep_stacks.h"
#include "facts/timers.h"
#include "table/evidence.h"

enum cause_id {
#define CAUSE(name, NAME) CAUSE_##NAME,
#include "causes.inc"
#undef CAUSE
	CAUSE_COUNT
};

// What is known of an interval at all, so that a cause is asked only if it may have a claim.
enum clue {
	CLUE_ALWAYS = 1 << 0,

	// Of a sleep.
	CLUE_CALL = 1 << 1,
	CLUE_KERNEL_LOCK = 1 << 2,
	CLUE_STACK = 1 << 3,
	CLUE_WAKER = 1 << 4,
	CLUE_WAKING_INTERRUPT = 1 << 5, // or a timer

	// Of a wait or a run.
	CLUE_INTERRUPTED = 1 << 6,
	CLUE_BEHIND_TASK = 1 << 7,
	CLUE_HOLE = 1 << 8,
	CLUE_LONG = 1 << 9, // a wait of a millisecond or more
	CLUE_REALTIME = 1 << 10,

	CLUE_SETS = 1 << 11,
};

#define WHEN_SLEEPING(clues) [TASK_ASLEEP] = (clues), [TASK_BLOCKED] = (clues)

struct interval_facts {
	const struct interval *interval;
	unsigned clues;
	const struct queue_view *queue; // of a wait or a run

	// Of a sleep. Each may be NULL.
	const struct call *call;
	const struct pair_start *kernel_lock;
	const struct sleep_stack *stack;
	const struct task *waker; // on its own behalf, and not as an interrupt's host
	const struct open_interrupt *interrupt; // that woke it
	const struct expiry *expiry; // likewise
};

// The first member of a cause's state. Its members are the resolver's.
struct claimant {
	unsigned always; // a bit for each state
	struct resolver *resolver;
};

void claimant_add_state(struct claimant *claimant, enum task_state state) RARE;

// Has the cause asked about every further interval in that state, once the trace has shown its
// events.
static inline void claimant_ask_always(struct claimant *claimant, enum task_state state)
{
	if (UNLIKELY(!(claimant->always >> state & 1)))
		claimant_add_state(claimant, state);
}

// One cause's share of a stall, as `why` has added it up.
struct cause_share {
	const struct task *task;
	const struct task *culprit; // that had most of it, or NULL
	const char *detail; // likewise
	int64_t ns, culprit_ns, stall_ns;
	int64_t count; // of intervals
	bool is_inferred;
};

struct cause {
	const char *name;
	int precedence; // where claims overlap, the lowest wins
	bool is_delay;
	const char *activity, *activity_with_culprit; // complete "audio spent 5 ms ..."
	unsigned needs; // the evidence without which it may be missed
	const char *events; // to record for it: "system:name", separated by '|'

	unsigned clues[TASK_STATE_COUNT]; // any of which makes the resolver ask
	struct fact state; // which starts with a `struct claimant`; its size is 0 if there is none
	void (*claim)(void *state, const struct interval_facts *facts, struct division *division);

	// Writes sentences on how it is known, and what to do about it. May be NULL.
	void (*explain)(struct prose *prose, const struct cause_share *share);
};

extern const struct cause *const causes[CAUSE_COUNT];

#define CAUSE(name, NAME) extern const struct cause name##_cause;
#include "causes.inc"
#undef CAUSE

static inline int64_t interval_ns(const struct interval *interval)
{
	return interval ? interval->end_ns - interval->start_ns : 0;
}

static inline bool state_is_sleep(enum task_state state)
{
	return state == TASK_ASLEEP || state == TASK_BLOCKED;
}

// Whether an interrupt ended a sleep. The idle task wakes nobody by itself.
static inline bool waker_is_interrupt(const struct waker *waker)
{
	return waker->known && (waker->interrupt || (waker->task && task_is_idle(waker->task)));
}

// A claim on all of an interval, for the caller to complete.
static inline struct segment whole_of(const struct interval *interval, enum cause_id cause)
{
	return (struct segment){.start_ns = interval->start_ns,
				.end_ns = interval->end_ns,
				.cpu = interval->cpu,
				.culprit_prio = NO_TAG,
				.cause = (uint8_t)cause};
}

// The same on one turn of a CPU.
static inline struct segment segment_of(const struct turn *turn, enum cause_id cause)
{
	return (struct segment){.start_ns = turn->start_ns,
				.end_ns = turn->end_ns,
				.cpu = turn->cpu,
				.culprit_prio = NO_TAG,
				.cause = (uint8_t)cause};
}

static inline bool call_is(const struct interval_facts *facts, unsigned traits)
{
	return facts->call && facts->call->traits & traits;
}

static inline bool stack_has(const struct interval_facts *facts, unsigned marks)
{
	return facts->stack && facts->stack->marks & marks;
}
