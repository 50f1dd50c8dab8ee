// What the rules about waits for a CPU share.
#pragma once

#include "causes/common/victims.h"

// Says ", 50% of it behind A and 48% behind B" of a task's waits, and returns A; or says nothing.
const struct task *tell_culprits(struct findings *findings, const struct task *task);

// The same for one stall.
const struct task *tell_culprit_of(struct findings *findings, const struct stall_record *stall);

// The CPU, other than `own`, that was idle longest; or NO_ID.
int32_t idlest_cpu(const struct findings *findings, int32_t own);

// How much of a task's time behind others some other CPU was idle.
int64_t spare_ns_of(struct findings *findings, const struct task *task, int32_t own);

// Says so if another CPU was idle for most of a task's waits, and returns whether one was.
bool tell_idle_cpus(struct findings *findings, const struct task *task, int32_t own);

// Whether a task mostly waited behind others that ran at least twice as long as it did.
bool is_starved(struct findings *findings, const struct task *task);

// Whether the subject fills the machine on purpose, and this task is a part of that: it seldom
// waits for a timer or for input, so nobody is waiting for its answer.
bool is_batch_work(struct findings *findings, const struct task *task);

// A task at nice 10 or more has asked to come last.
static inline double weight_of_victim(const struct task *task)
{
	return task->prio >= 130 ? 0.1 : 1;
}

// How to give a task that waits behind a culprit a CPU. The culprit may be NULL.
struct str remedy_for_waits(struct findings *findings, const struct task *task,
			    const struct task *culprit, bool had_idle_cpu);
