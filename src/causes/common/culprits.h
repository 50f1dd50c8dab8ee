// Time behind culprits as rows of a table, with those that --by-name or --merge-per-cpu merges
// added up.
#pragma once

#include "model/naming.h"

struct culprit {
	const struct task *task; // NULL if it stands for several
	struct str name;
	int64_t ns;
	bool merges;
};

// Starts zeroed.
struct culprits {
	ARRAY(struct culprit) rows;
};

void culprits_deinit(struct culprits *culprits);
void culprits_add(struct culprits *culprits, const struct naming *naming, const struct task *task,
		  int64_t ns);

// Adds up, and sorts the largest first.
void culprits_rank(struct culprits *culprits);
