// The threads of the QEMU processes on this machine, and what /proc tells of each.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "trace/machine.h"

// Its text is unknown where nothing tells it, and otherwise ends in a NUL.
struct vm_thread {
	int32_t tid, pid;
	struct str comm; // "CPU 0/KVM"

	// "vcpu0", "emulator" or "iothread1": the end of libvirt's cgroup, or else from the comm.
	struct str type;
	bool in_libvirt_cgroup;

	struct str uuid; // QEMU's -uuid
	struct str libvirt_name; // QEMU's -name, or else the cgroup's: "instance-000065d3"
	struct str server_name; // OpenStack's; see record/openstack.h
};

// It starts zeroed.
struct vm_threads {
	ARRAY(struct vm_thread *) all; // in the order found
	struct map by_tid;
	struct arena arena;
};

void vm_threads_deinit(struct vm_threads *threads);

// Adds the threads that run now, and brings up to date those that it has. Threads that have ended
// stay, so calling it during a recording collects them all. `root` is where /proc is; NULL means /.
void vm_threads_scan(struct vm_threads *threads, const char *root);

// NULL if that is no thread of a VM.
static inline const struct vm_thread *vm_threads_find(const struct vm_threads *threads, int64_t tid)
{
	return map_get(&threads->by_tid, (uint64_t)tid);
}

// Adds each thread's name to the machine's, with the text in the arena.
void vm_threads_describe(const struct vm_threads *threads, struct machine *machine,
			 struct arena *arena);

// Writes TRACE.map.csv, in which `CPU 0/KVM` is `web.vcpu0`; see docs/naming.md.
struct error *vm_threads_save(const struct vm_threads *threads, const char *trace_path) MUST_USE;
