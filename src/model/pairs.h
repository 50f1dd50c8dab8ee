// Matches each start with its end: syscalls, interrupts, block requests, lock contention, KVM
// exits, and events whose names pair them. docs/commands/latency.md has the rules.
#pragma once

#include "model/moment.h"
#include "model/pair_names.h"

enum pair_fate {
	PAIR_COMPLETE,
	PAIR_NO_START, // an end alone
	PAIR_BROKEN, // a start whose end is missing, or may be another's because events were lost
	PAIR_UNFINISHED, // a start that was still open when the trace ended
};

struct pair {
	const struct pair_name *name;
	const struct task
		*task; // that started it, or that an interrupt borrowed; may be NULL or idle
	int64_t start_ns; // UNKNOWN for PAIR_NO_START
	int64_t end_ns; // UNKNOWN for a start alone
	int32_t cpu; // where it ended, or else where it started; or NO_ID
	enum pair_fate fate;

	// PAIR_COMPLETE only.
	int64_t result; // what a syscall, a lock or a block request returned, or UNKNOWN
	int64_t detail; // a lock's address, a request's sector or a vCPU's number, or UNKNOWN
	struct time_off off; // read it through `pair_split`
	bool failed;
	bool changes_task; // its end is not known to be of the same task
	bool deliberate; // its name is, or it slept awaiting input, or it is an ioctl that ran a
			 // guest
};

static inline int64_t pair_duration_ns(const struct pair *pair)
{
	return pair->end_ns - pair->start_ns;
}

// The time by which --from and --to judge it.
static inline int64_t pair_time_ns(const struct pair *pair)
{
	return pair->end_ns != UNKNOWN ? pair->end_ns : pair->start_ns;
}

// Makes it a complete pair from one moment to another. In place, since a copy would have to wait
// for the narrow stores.
static inline void pair_set_between(struct pair *pair, const struct pair_name *name,
				    const struct moment *from, const struct moment *to)
{
	pair->name = name;
	pair->task = from->task;
	pair->start_ns = from->time_ns;
	pair->end_ns = to->time_ns;
	pair->cpu = to->cpu;
	pair->fate = PAIR_COMPLETE;
	pair->result = pair->detail = UNKNOWN;
	pair->off = moments_time_off(from, to);
	pair->failed = false;
	pair->changes_task = from->task != to->task;
	pair->deliberate = name->deliberate;
}

// An end or a start alone.
static inline struct pair pair_alone(const struct pair_name *name, const struct moment *at,
				     enum pair_fate fate)
{
	return (struct pair){name,
			     at->task,
			     known_if(fate != PAIR_NO_START, at->time_ns),
			     known_if(fate == PAIR_NO_START, at->time_ns),
			     at->cpu,
			     fate,
			     .result = UNKNOWN,
			     .detail = UNKNOWN,
			     .off = {UNKNOWN, UNKNOWN, UNKNOWN}};
}

// Whether the trace, as far as it has been read, tells running from waiting and sleeping.
static inline bool trace_splits_time(const struct trace *trace)
{
	return trace_has(trace, SWITCH_KINDS & ~KIND(EV_SLICE));
}

// How the task spent a complete pair's time. The three add up to it, or are all UNKNOWN.
struct pair_split {
	int64_t run_ns, wait_ns, sleep_ns; // sleep includes blocked
};

struct pair_split pair_split(const struct pair *pair, const struct trace *trace);

// Its `run_ns`, for when it is not yet known whether the trace has switches.
int64_t pair_unswitched_ns(const struct pair *pair);

#define PAIR_KIND(kind) (1U << (kind))
// Every kind that `latency` reports unasked.
#define LATENCY_PAIR_KINDS (PAIR_KIND(PAIR_STEP) - 1)

struct pair_request {
	unsigned kinds; // a set of PAIR_KIND
	const char *arch; // --arch, or NULL for the trace's own

	// Called as each pair ends, whatever its fate, before the model applies that event. May be
	// NULL.
	void (*pair)(void *self, const struct pair *pair);
	void *self;

	// The same pairs in batches, by the rules for `intervals` of a `struct observer`, until
	// `pair_matcher_finish`. It may also read a name, but for what that lacks. May be NULL.
	void (*pairs)(void *self, const struct offload_job *batch);
	unsigned unbatched_kinds; // those that only `pair` is told of
};

struct pair_matcher;

// Adds observers to the model, before `model_start`.
struct pair_matcher *pair_matcher_create(struct model *model, const struct pair_request *request);
void pair_matcher_destroy(struct pair_matcher *matcher);
DEFINE_SCOPED(pair_matcher)

// For the `pair` of a request that also has `pairs`: room for what it adds for that.
void *pair_matcher_annex(struct pair_matcher *matcher, size_t size);

// After the last event: reports the starts that are still open.
void pair_matcher_finish(struct pair_matcher *matcher);

const struct pair_names *pair_matcher_names(const struct pair_matcher *matcher);

// How many starts and ends could not be matched because the trace does not tell their thread.
int64_t pair_matcher_threadless(const struct pair_matcher *matcher);

struct pair_start {
	const struct pair_name *name; // NULL where nothing is open
	struct moment at;
	int64_t detail; // as in `struct pair`
};

// The syscall, the innermost lock, the KVM exit or the guest run that a task is in right now. NULL
// if there is none, or if lost events may have hidden its end. Valid until the next event.
const struct pair_start *pair_matcher_open(struct pair_matcher *matcher, const struct task *task,
					   enum pair_kind kind);

// The markers or the functions that a task is in right now, the outermost first, but for those
// whose ends may have been lost. Returns how many. Valid until the next event.
size_t pair_matcher_nested(struct pair_matcher *matcher, const struct task *task,
			   enum pair_kind kind, const struct pair_start **out);

// The kinds of event from which pairs of these kinds are made.
kind_set pair_event_kinds(unsigned kinds);
