// The totals by cause, added up for each task, process or cgroup.
#pragma once

#include "analyses/analysis.h"
#include "causes/common/totals.h"
#include "model/groups.h"

// A task, a process or a cgroup.
struct owner {
	struct group group;
	int64_t ns, delay_ns;
	int interest; // the subject's is highest, and the recorder's lowest
	size_t first_row, row_count;
};

struct breakdown_row {
	struct cause_row sum; // its culprit is NULL if it stands for several of one name
	size_t owner;
	int64_t culprit_id; // or UNKNOWN
	struct str culprit_name;
	bool merges; // its culprit shares a row with the others of that name
	int64_t cause_ns; // of all the owner's rows with this cause
};

// Owners come most delayed first. The rows of each are in order of cause, delays first, and then of
// size.
struct breakdown {
	enum grouping by;
	ARRAY(struct owner) owners;
	ARRAY(struct breakdown_row) rows;
};

void breakdown_init(struct breakdown *breakdown, struct context *context, enum grouping by);
void breakdown_deinit(struct breakdown *breakdown);

// tree.c: the short form for people.
void breakdown_add_tree(const struct breakdown *breakdown, struct result *result);
