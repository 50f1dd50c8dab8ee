// What `record --with` can ask for, and the words that make perf record it on this kernel.
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum subject {
	WITH_SCHED = 1 << 0,
	WITH_KVM = 1 << 1,
	WITH_SYSCALLS = 1 << 2,
	WITH_IRQ = 1 << 3,
	WITH_BLOCK = 1 << 4,
	WITH_LOCKS = 1 << 5,
	WITH_FREQ = 1 << 6,
	WITH_STACKS = 1 << 7,
	WITH_SAMPLES = 1 << 8,
	WITH_LOAD = 1 << 9,
	WITH_CAUSES = 1 << 10,
	WITH_FAULTS = 1 << 11,
	WITH_DWARF = 1 << 12,
	WITH_DEFAULT = 1 << 13, // what the list is added to, if it has a "+"
};

// Adds those of a list such as "sched,irq" or "+samples" to a set.
struct error *subjects_parse(const char *list, unsigned *subjects) MUST_USE;

// It starts zeroed.
struct plan {
	ARRAY(const char *) words; // for `perf_job`
	bool has_stacks, has_samples, filters_syscalls;
	struct str what; // "sched, irq": the subjects that it records
	ARRAY(struct str) gaps; // a sentence for each subject that this kernel lacks
	struct arena arena;
};

// Fails if the kernel has none of the subjects. `root` is where /sys is; NULL means /.
struct error *plan_init(struct plan *plan, unsigned subjects, const char *root) MUST_USE;
void plan_deinit(struct plan *plan);
