// Keeps what /proc and /sys say of the tasks and cgroups while a recording runs.
#pragma once

#include "base/map.h"
#include "record/procfs.h"
#include "record/vm_threads.h"
#include "trace/machine.h"

// Often enough to see the command lines of a build.
#define INVENTORY_POLL_NS (20 * NS_PER_MS)

// It starts zeroed, but for the first three.
struct inventory {
	const char *root; // where /proc and /sys are; NULL means /
	bool omits_commands;
	int64_t memory_ns; // how long it remembers what has gone; 0 for ever

	struct vm_threads vm_threads;
	ARRAY(struct known_task *) tasks, young_tasks;
	struct map tasks_by_tid;
	ARRAY(struct known_cgroup *) cgroups;
	struct map cgroups_by_hash;

	int64_t newest_id, next_poll_ns, next_scan_ns, last_scan_ns;
	struct buffer text, other_text;
};

void inventory_deinit(struct inventory *self);

// Looks at everything.
void inventory_scan(struct inventory *self);

// Looks at the new tasks, and now and then at everything. It keeps itself to a few hundredths of a
// CPU, however often it is called.
void inventory_poll(struct inventory *self);

// Adds the tasks, the cgroups, the CPUs and the machine's settings. The text is borrowed from the
// inventory and the arena.
void inventory_describe(struct inventory *self, struct machine *machine, struct arena *arena);
