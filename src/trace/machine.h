// What `record` stores beside the events, because they do not show it: the subject, the tasks'
// settings, the cgroups' limits, the CPUs and the symbols. It is `trace->machine`, which is NULL
// for any other trace, and is there from the moment that the trace is open.
//
// Any number may be UNKNOWN, and any text unknown. Known text is terminated. Times are on the
// trace's clock. A list of CPUs is as the kernel writes it: "0-3,8".
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/number.h"

// A limit that is known not to be set.
#define UNLIMITED INT64_MAX

// One lifetime of one thread, as it was last seen in /proc. One that lived only a few milliseconds
// may be missing.
struct machine_task {
	int64_t tid, pid;
	int64_t parent_pid; // the first seen, so not the process that adopted it
	int64_t seen_ns;
	struct str name;
	struct str command; // only of a process's first thread; quoted as for a shell
	struct str cgroup,
		memory_cgroup; // they differ only under cgroup v1; the first is the CPU's
	struct str affinity; // a list of CPUs
	int64_t affinity_since_ns; // when it was first seen to be that
	int64_t policy; // SCHED_OTHER is 0, FIFO 1, RR 2, BATCH 3, IDLE 5, DEADLINE 6
	int64_t rt_priority, nice;
};

// Each counts from the cgroup's creation.
struct cgroup_counters {
	int64_t at_ns;
	int64_t periods, throttled_periods, throttled_ns;
	int64_t memory_max_hits, memory_high_hits, oom_kills;
	int64_t cpu_pressure_ns, memory_pressure_ns, io_pressure_ns; // some task was stalled
};

// Every cgroup that held a task, and those above it. The root's pressure is the machine's.
struct machine_cgroup {
	struct str path;
	int64_t cpu_quota_ns, cpu_period_ns; // cpu.max
	int64_t memory_max_bytes, memory_high_bytes;
	struct cgroup_counters before, after; // when first and last seen
	int64_t is_v1; // 1 if its CPU or memory controller is
};

// By how much a counter rose between those two, or UNKNOWN.
#define CGROUP_RISE(cgroup, counter)                                                               \
	counter_rise((cgroup), (cgroup)->before.counter, (cgroup)->after.counter)

static inline int64_t counter_rise(const struct machine_cgroup *cgroup, int64_t before,
				   int64_t after)
{
	return cgroup->before.at_ns < cgroup->after.at_ns && before >= 0 && after >= before
		       ? after - before
		       : UNKNOWN;
}

struct machine_cpu {
	int64_t cpu, package, core, node;
	int64_t capacity; // 1024 for the fastest kind
};

// The name of a VM's thread, as in a map; see docs/naming.md.
struct machine_vm_thread {
	int64_t tid;
	struct str name, vm;
};

// A binary in which some stack has a frame. Its symbols follow those of the one before.
struct machine_binary {
	struct str path, build_id; // as recorded
	int64_t is_stripped;
	int64_t symbol_count;

	// Only simpleperf's, whose recordings have a machine with nothing but symbols.
	bool is_of_any_build;
	enum { BASE_USUAL, BASE_MAPPING, BASE_MEMORY } base; // from which its symbols' starts count
};

// Whether simpleperf gives this path to Java methods that were compiled as they ran. Their symbols
// are addresses.
static inline bool path_is_android_jit(struct str path)
{
	return str_contains(path, "_jit_app_cache") || str_contains(path, "_jit_zygote_cache") ||
	       str_starts(str_basename(path), "TemporaryFile-");
}

// In a file, `start` is an offset. In the kernel, a module or a JIT's code it is an address.
struct machine_symbol {
	int64_t start, size;
	struct str name;
};

struct machine {
	// The command's process, or --pid; or --cgroup.
	int64_t subject_pid;
	struct str subject_cgroup;

	int64_t recorder_pid, perf_pid; // perf's `cat` is its child
	int64_t rt_runtime_ns, rt_period_ns; // sched_rt_runtime_us and sched_rt_period_us
	struct str isolated_cpus;
	int64_t has_only_blocking_syscalls; // 1 if the others were filtered out
	int64_t in_pid_namespace; // 1 if so. No ids are then stored: the kernel's events have
				  // others
	struct str cut_short_by; // why perf did not finish the recording

	ARRAY(struct machine_task) tasks; // by tid, and then by time
	ARRAY(struct machine_cgroup) cgroups; // by path
	ARRAY(struct machine_cpu) cpus;
	ARRAY(struct machine_vm_thread) vm_threads;
	ARRAY(struct machine_binary) binaries;
	ARRAY(struct machine_symbol) symbols;
};

// The thread of that tid which was alive at some time between the two, or NULL. For a birth or a
// death that the trace does not show, give INT64_MIN or INT64_MAX. `machine` may be NULL.
const struct machine_task *machine_find_task(const struct machine *machine, int64_t tid,
					     int64_t born_ns, int64_t died_ns);

// NULL if it is not stored. `machine` may be NULL.
const struct machine_cgroup *machine_find_cgroup(const struct machine *machine, struct str path);

bool cgroup_has_memory_limit(const struct machine_cgroup *cgroup);

// The cgroup, at `path` or above it, with the smallest CPU quota or memory limit; or NULL.
const struct machine_cgroup *machine_cpu_limit(const struct machine *machine, struct str path);
const struct machine_cgroup *machine_memory_limit(const struct machine *machine, struct str path);

// "/a" for "/a/b", and "/" for "/a". Unknown for the root.
struct str cgroup_parent(struct str path);

// How many CPUs a list has, and whether one is among them.
int64_t cpu_list_count(struct str list);
bool cpu_list_has(struct str list, int64_t cpu);

// For the recorder: one that knows nothing, and the release of its arrays.
void machine_init(struct machine *machine);
void machine_deinit(struct machine *machine);

// As it is stored; docs/formats/perf-data.md has the layout.
void machine_encode(const struct machine *machine, struct buffer *out);

// All of it lives in the arena. NULL if it is damaged.
const struct machine *machine_decode(struct str bytes, struct arena *arena);
