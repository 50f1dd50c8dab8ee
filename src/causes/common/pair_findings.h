// What the rules about syscalls, interrupts, kernel locks and block requests share.
#pragma once

#include "causes/common/findings.h"
#include "facts/slow_pairs.h"

void pair_findings_prepare(struct facts *facts);

// The task of the slowest instance, unless that is the idle task or unknown.
const struct task *slowest_task(const struct latency_stats *stats);

// A finding whose evidence is the slowest instance.
struct finding finding_at_slowest(const char *kind, const struct task *task, enum aspect aspect,
				  const struct latency_stats *stats);

// Adds it with the `latency` command that shows that name.
void findings_add_with_latency(struct findings *findings, struct finding finding,
			       const struct pair_name *name);

// Whether a finding about an interrupt, a syscall or a kernel lock is about this time already.
bool is_covered_by_pair(const struct findings *findings, const struct task *task,
			enum task_state state, int32_t cpu, int64_t start_ns, int64_t ns);
