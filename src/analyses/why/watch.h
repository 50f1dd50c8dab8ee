// The later pass, which logs the time around the stalls that the first one found.
#pragma once

#include "analyses/analysis.h"
#include "analyses/why/chain.h"
#include "analyses/why/idle.h"
#include "analyses/why/slices.h"
#include "analyses/why/strip.h"

// The time of one cause, culprit, detail and CPU.
struct stall_part {
	struct segment like; // its times are those of the longest
	int64_t ns, count;
	size_t order; // of first sight
};

// One stall. A running one may be a whole stretch of work, with waits and delays inside it.
struct watch {
	const struct interval *stall;
	struct sleep_context context; // of a sleep, or of the sleep before a wait
	const char *waker_site; // of a sleep: where in its code a task ended it, or NULL
	bool queue_is_assumed;
	struct slice_setting slices;
	struct idle_time idle;
	struct intern keys; // of its parts
	int64_t divided_to_ns;
	struct strip_scale scale;
	ARRAY(struct strip *) strips; // by CPU; NULL for one that is not drawn

	// Once the pass has run.
	ARRAY(struct stall_part) parts; // largest first; they add up to the stall
	chain links;
	int64_t next_wait_ns; // the wait that followed a sleep, or UNKNOWN
};

struct watching {
	struct context *context;
	struct later_pass pass;
	struct resolver *resolver;
	struct interval_log *log;
	call_list calls;
	ARRAY(struct watch) watches;
	bool draws;

	// Who held the CPU over the first stall's task's waits up to then, or UNKNOWN.
	int64_t antagonists_until_ns;
	ARRAY(int64_t) behind_ns; // by the culprit's index
	int64_t waited_ns;

	int64_t start_ns, end_ns; // of all the watches
	size_t spans_past_end;
	ARRAY(int64_t) interrupt_since_ns; // by CPU
	struct arena arena;
};

// Borrows the stalls. It must not move afterwards.
void watching_init(struct watching *self, struct context *context, const struct interval *stalls,
		   size_t count);
void watching_deinit(struct watching *self);

// Reads as much of the trace as it must, and finishes each watch.
struct error *watching_run(struct watching *self) MUST_USE;

int64_t watch_total(const struct watch *watch, enum cause_id cause);

// story.c: adds the paragraphs that explain a stall to a table with one column.
void story_tell(struct watching *watching, const struct watch *watch, struct table *table);

// timeline.c
void timeline_add(const struct watching *watching, const struct watch *watch,
		  struct result *result);
