// What a trace can tell at all. A result says which of these its trace lacks, and columns say which
// they depend on, so that `check` and `diff` can tell "none" from "not recorded".
#pragma once

#include "base/buffer.h"

enum evidence {
	EVIDENCE_SWITCHES = 1 << 0, // with times
	EVIDENCE_PREEMPTIONS = 1 << 1, // whether a task left its CPU runnable
	EVIDENCE_BLOCKING = 1 << 2, // whether it left in state D
	EVIDENCE_WAKES = 1 << 3,
	EVIDENCE_ALL_TASKS = 1 << 4,
	EVIDENCE_INTERRUPTS = 1 << 5,
	EVIDENCE_SOFTIRQS = 1 << 6,
	EVIDENCE_SYSCALLS = 1 << 7,
	EVIDENCE_LOCKS = 1 << 8,
	EVIDENCE_BLOCK_IO = 1 << 9,
	EVIDENCE_KVM = 1 << 10,
	EVIDENCE_SAMPLES = 1 << 11,
	EVIDENCE_LOSSES = 1 << 12, // the format can say that events were lost
	EVIDENCE_END = 1 << 13, // the file is not cut
	EVIDENCE_NO_THROTTLING = 1 << 14, // the stored cgroups show that no CPU quota was reached
	EVIDENCE_REAL_TIME_TASKS = 1 << 15, // none of them has a hole

	EVIDENCE_MEMORY = 1 << 20, // reclaim, or the stacks of sleeps

	EVIDENCE_WAITS = EVIDENCE_SWITCHES | EVIDENCE_PREEMPTIONS | EVIDENCE_WAKES,
};

// Appends what is amiss with a trace that lacks these, and its remedy, for the first of them: "the
// trace has no wake events; record with -e sched:sched_waking".
void evidence_describe_lack(unsigned lacking, struct buffer *text);
