// The limits and counters of cgroups, under v2 or v1. `root` is where /sys is; NULL means /.
#pragma once

#include "trace/machine.h"

// Where a task is, by the text of its /proc/PID/cgroup. Under v2 all three are the same.
struct cgroup_paths {
	struct str cpu, memory, unified;
};

struct cgroup_paths cgroup_paths_parse(struct str text);

bool cgroup_exists(const char *root, struct str path);

// Reads the limits and `after` of the cgroup at `cgroup->path`. False, with nothing changed, if
// there is none.
bool cgroup_read(const char *root, struct machine_cgroup *cgroup);

// A cgroup as the kernel names it, from that name or from its folder. The caller frees it.
struct error *cgroup_find(const char *root, const char *given, char **path) MUST_USE;
