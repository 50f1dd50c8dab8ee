// Intervals with their segments, kept on disk so that they can be looked up by task and time.
//
// A task's intervals come in time order, and there may be holes between them. Where two overlap,
// the time stays with the first to come. One that comes late may fill a hole. Each task has a small
// buffer of packed intervals. A full buffer is appended to one temporary file as a *page*, and only
// its start time and offset stay in memory. A look-up is a binary search among the task's pages,
// and one read. A sleep names its waker, so a chain of wakes is walked by looking up the waker at
// the sleep's end:
//
//	make   |run|asleep: peer ld......|run|
//	ld          |wait|run............|
//	                                 ^ interval_log_before(ld, this time)
#pragma once

#include "model/model.h"
#include "model/pair_names.h"

// A part of an interval that has one cause.
struct segment {
	int64_t start_ns, end_ns;
	const struct task *culprit; // or NULL
	const char *detail; // or NULL; it lives as long as the pass
	int32_t cpu; // whose time it was, or NO_ID
	int32_t culprit_prio; // as a tag of facts/run_queues.h
	uint8_t cause; // an index into `causes`
	bool is_inferred;
};

static inline int64_t segment_ns(const struct segment *segment)
{
	return segment->end_ns - segment->start_ns;
}

// What a sleep was in, and what ended it. Each may be NULL.
struct sleep_context {
	const struct pair_name *call; // a syscall, or a KVM exit
	const struct pair_name *lock; // of the kernel
	const struct pair_name *interrupt; // that woke it
	const char *function, *site; // as in facts/sleep_stacks.h
	bool is_woken_by_task; // its waker acted on its own behalf, and not as an interrupt's host
};

struct logged_interval {
	struct interval interval; // of its flags, only `open` and `after_preemption` are kept
	struct sleep_context context;
	const struct segment *segments;
	size_t segment_count;
};

struct interval_log;

struct interval_log *interval_log_create(const struct model *model);
void interval_log_destroy(struct interval_log *log);

void interval_log_add(struct interval_log *log, const struct interval *interval,
		      const struct sleep_context *context, const struct segment *segments,
		      size_t count);

// Prepares for adding those that follow that interval in its batch.
void interval_log_prefetch(const struct interval_log *log, const struct interval_batch *batch,
			   const struct interval *interval);

// The task's last interval that starts before that time, or its first that ends after it; or NULL.
// Valid until the next call of any of these.
const struct logged_interval *interval_log_before(struct interval_log *log, const struct task *task,
						  int64_t time_ns);
const struct logged_interval *interval_log_after(struct interval_log *log, const struct task *task,
						 int64_t time_ns);

// Visits the task's intervals that overlap the time between two moments.
#define INTERVAL_LOG_EACH(each, log, task, from_ns, to_ns)                                         \
	for (const struct logged_interval *(each) = interval_log_after((log), (task), (from_ns));  \
	     (each) && (each)->interval.start_ns < (to_ns);                                        \
	     (each) = interval_log_after((log), (task), (each)->interval.end_ns))

// Why the file could not be written or read, or NULL. Look-ups may then have missed intervals.
struct error *interval_log_error(const struct interval_log *log) MUST_USE;
