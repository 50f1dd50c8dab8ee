// Who held the CPU while a task waited for it. This is the only rule for that.
//
// A waiting task is on one CPU's run queue at a time, and each CPU has a history of who ran there
// (facts/history.h). When the wait ends, or moves to another queue, that stretch of the history is
// read. History that no waiter needs is dropped.
//
//	CPU 0    |hog       |x|hog    |
//	CPU 1    |other               |idle|late
//	late       w..===========>=========|      w woken, . on no queue yet, > migrated
//	turns       |-|hog  |x|hog|other|idle
//
// In a queue of more than LONG_QUEUE tasks the read is coarse, unless the filter chooses the task:
// the time behind tasks and each interrupt is still exact, but only heavy culprits are named.
#pragma once

#include "facts/interrupts.h"

enum { LONG_QUEUE = 16 };

// The tag of a turn whose priority or idle state is not known.
enum { NO_TAG = INT32_MIN };

// What one wait or run met. Turns are in time order.
struct queue_view {
	turn_list tasks; // they tile a wait; a tag is a priority, or the idle task's idle state
	turn_list interrupts;
	int64_t spare_ns; // of a wait: how long some CPU was idle
	bool is_assumed; // the trace does not tell the queue, so it is the CPU where the task ran
};

// One CPU, within the filter's window.
struct cpu_use {
	int64_t busy_ns, idle_ns, switches;
	int64_t wait_ns; // of the waits that it ended
};

struct run_queues;

struct run_queues *run_queues_of(struct facts *facts);

// Reads this task's waits exactly, however long its queue.
void run_queues_focus(struct run_queues *self, const struct task *task);

// Call one as the model reports a wait or a run, once. The view is valid until the next call.
const struct queue_view *run_queues_view_wait(struct run_queues *self, const struct interval *wait);
const struct queue_view *run_queues_view_run(struct run_queues *self, const struct interval *run);

struct cpu_use run_queues_use(const struct run_queues *self, int32_t cpu);

// Whether the trace could show that a CPU was idle while a task waited for another.
static inline bool trace_shows_idle_cpus(const struct model *model)
{
	return model->trace->scope != SCOPE_TASKS && model_cpu_count(model) > 1;
}

static inline bool prio_is_realtime(int64_t prio)
{
	return UNLIKELY(prio < 100) && prio != UNKNOWN && prio != NO_TAG;
}

static inline int32_t prio_tag(int64_t prio)
{
	return prio == (int32_t)prio ? (int32_t)prio : NO_TAG;
}
