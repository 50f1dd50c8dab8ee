// The second pass, which watches the stalls that the first one found.
#pragma once

#include "analyses/why/causes.h"
#include "analyses/why/contention.h"
#include "analyses/why/history.h"
#include "analyses/why/stalls.h"
#include "analyses/why/strip.h"
#include "model/pairs.h"

// One stall. Its tasks are those of the second pass, except in `stall`.
struct watch {
	const struct interval *stall;
	struct episode own; // the stall as this pass saw it
	int64_t prio; // of its task
	int64_t next_wait_ns; // the wait that followed a sleep, or UNKNOWN
	bool queue_is_assumed;
	struct causes causes;
	struct history history;
	chain links;
	struct strip_scale scale;
	ARRAY(struct strip *) strips; // by CPU; NULL for one that is not drawn
};

// The interrupts that a CPU is in, as far as the model says that it is in any.
struct nesting {
	const struct pair_name *hard[IRQ_STACK_DEPTH + 1], *soft; // the hard ones by depth
	int64_t since_ns;
};

struct second_pass {
	struct context *context;
	struct model *model;
	ARRAY(struct watch) watches;
	bool draws;
	struct contention *contention; // or NULL

	int64_t start_ns, end_ns; // of all the watches
	int64_t read_until_ns;
	size_t spans_past_end;
	struct pair_matcher *matcher;
	struct pair_names interrupt_names;
	ARRAY(struct nesting) nestings; // by CPU
	struct map originals; // the first pass's tasks, by tid and life
	struct arena arena;
};

// Borrows the stalls. The pass must not move afterwards.
void second_pass_init(struct second_pass *pass, struct context *context,
		      const struct interval *stalls, size_t count, bool draws);
void second_pass_deinit(struct second_pass *pass);

// Reads as much of the trace as it must, and finishes each watch's causes and chain.
struct error *second_pass_run(struct second_pass *pass) MUST_USE;

// The first pass's task, which has the name that it ended with.
const struct task *second_pass_original(const struct second_pass *pass, const struct task *task);

// story.c: adds the paragraphs that explain a stall to a table with one column.
void story_tell(const struct second_pass *pass, const struct watch *watch, struct table *table);

// timeline.c
void timeline_add(const struct second_pass *pass, const struct watch *watch, struct result *result);
