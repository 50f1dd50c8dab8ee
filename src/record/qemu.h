// What QEMU's command line and libvirt's cgroups say. Any user can start a process with any command
// line, so these take hostile text. Results are copied into the arena, and unknown if not told.
#pragma once

#include "base/arena.h"

struct qemu_command {
	struct str name, uuid;
};

// From /proc/PID/cmdline. False if that is not a QEMU which runs a VM.
bool qemu_read_command(struct str cmdline, struct arena *arena, struct qemu_command *out);

struct qemu_cgroup {
	struct str name, type; // "web", "vcpu0"
};

// From /proc/TID/cgroup, v1 or v2, or from /proc/TID/cpuset. False if no path is libvirt's.
bool qemu_read_cgroup(struct str text, struct arena *arena, struct qemu_cgroup *out);

// "CPU 0/KVM" is "vcpu0", and "IO iothread1" is "iothread1".
struct str qemu_type_in_comm(struct str comm, struct arena *arena);
