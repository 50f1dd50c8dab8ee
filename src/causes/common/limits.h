// The limits that `record` stored, which turn an inferred cause into a measured one.
#pragma once

#include "causes/common/prose.h"
#include "trace/machine.h"

// The cgroup whose CPU quota, or whose memory limit, binds a task: of those above it, one that the
// kernel saw reach it, or else the tightest. NULL if none is known.
const struct machine_cgroup *cpu_limit_of(const struct model *model, const struct task *task);
const struct machine_cgroup *memory_limit_of(const struct model *model, const struct task *task);

// Whether it has a quota, and the kernel counted it as throttled during the recording. It may be
// NULL.
static inline bool limit_has_throttled(const struct machine_cgroup *cgroup)
{
	return cgroup && cgroup->cpu_period_ns > 0 && cgroup->cpu_quota_ns > 0 &&
	       cgroup->cpu_quota_ns != UNLIMITED && CGROUP_RISE(cgroup, throttled_periods) > 0;
}

// "cpu.max is 30 ms in 100 ms, and the kernel throttled it in 9 periods"
void say_cpu_limit(struct prose *prose, const struct machine_cgroup *cgroup);

// "memory.max is 12 MiB, reached 565 times"
void say_memory_limit(struct prose *prose, const struct machine_cgroup *cgroup);

// The CPUs that a task may use, if they are known and are not all.
struct str confinement_of(const struct model *model, const struct task *task);
