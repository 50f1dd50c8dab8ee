// One problem is one finding, however many tasks it hits. Victims are added up under a key that
// stands for the problem, and the worst hit speaks for them.
#pragma once

#include "causes/common/findings.h"

struct problem {
	const struct task *worst; // one of the subject's tasks, if any is hit
	int64_t worst_ns, ns;
	size_t victims;
};

// Starts zeroed.
struct problems {
	struct intern keys;
	ARRAY(struct problem) all; // by id in `keys`
	ARRAY(uint32_t) of_task; // by task index; one more than an id
};

void problems_deinit(struct problems *problems);

// A task has one problem in a set.
void problems_add(struct problems *problems, const struct findings *findings, struct str key,
		  const struct task *victim, int64_t ns);

// NULL if it has none.
const struct problem *problem_of(struct problems *problems, const struct task *task);

// A task's own name without its digits, which the threads of a pool and the runs of a program
// share.
struct phrase name_stem(const struct task *task);

// Says "api-0 (205)", or "api-0 (205) and 3 other tasks".
void tell_victims(struct findings *findings, const struct problem *problem);
