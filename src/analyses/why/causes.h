// Divides one wait, or one run, among whatever held its CPU, and finds how long other CPUs were
// idle meanwhile. Times come from the second pass, and are clipped to the stall here.
#pragma once

#include "model/model.h"
#include "model/pair_names.h"

enum cause_kind { CAUSE_TASK, CAUSE_IRQ, CAUSE_SOFTIRQ, CAUSE_WAKEUP, CAUSE_UNKNOWN };

struct cause {
	enum cause_kind kind;
	int32_t cpu; // NO_ID for the time before the task was queued
	const struct task *task; // CAUSE_TASK
	const struct pair_name *interrupt; // CAUSE_IRQ and CAUSE_SOFTIRQ
	int64_t ns, prio;
	size_t order; // of first sight
};

// What the stall had to do with one CPU.
struct visit {
	int64_t owed_ns, owed_until_ns; // time on its queue whose span has not been reported yet
	int64_t joined_ns, left_ns; // the latest stay on its queue
	int64_t idle_ns; // while the task was not on its queue
	bool queued;
};

// Time of which `covered_ns` at least is idle; all of it, unless ranges had to be merged.
struct idle_range {
	int64_t start_ns, end_ns, covered_ns;
};

struct causes {
	int64_t start_ns, end_ns;
	int64_t counted_ns; // the stall is accounted for up to this time
	int32_t queue;
	ARRAY(struct cause) rows; // largest first, once finished
	struct map row_of; // one more than its index
	ARRAY(struct visit) visits; // by CPU
	ARRAY(struct idle_range) idle; // in order, and disjoint
};

void causes_init(struct causes *causes, const struct interval *stall);
void causes_deinit(struct causes *causes);

// Accounts for the time up to `time_ns`, which the queue's CPU spent in `interrupt`, or in none.
void causes_advance(struct causes *causes, int64_t time_ns, const struct pair_name *interrupt);

// The task is on this CPU's queue from the time that has been accounted for.
void causes_move(struct causes *causes, int32_t cpu);

// The task reaches its first queue only now: all the time so far was the wakeup's.
void causes_arrive(struct causes *causes, int32_t cpu, int64_t time_ns);

// For a span of the queue's CPU, advance to its end first.
void causes_add_span(struct causes *causes, const struct cpu_span *span);

// Afterwards the rows add up to the stall.
void causes_finish(struct causes *causes);

int64_t causes_total(const struct causes *causes, enum cause_kind kind);
int64_t causes_idle_ns(const struct causes *causes);
