// The totals by cause, added up for each task, process or cgroup.
#pragma once

#include "analyses/analysis.h"
#include "base/intern.h"
#include "causes/common/totals.h"
#include "model/groups.h"

// A task, a process or a cgroup.
struct owner {
	struct group group;
	int64_t ns, delay_ns;
	int interest; // the subject's is highest, and the recorder's lowest
	size_t number; // before they are sorted
	ARRAY(const struct task *) tasks; // that have time in it
};

struct breakdown_row {
	struct cause_row sum; // its culprit is NULL if it stands for several of one name
	int64_t culprit_id; // or UNKNOWN
	struct str culprit_name;
	bool merges; // its culprit shares a row with the others of that name
	int64_t cause_ns; // of all the owner's rows with this cause
};

// Owners come most delayed first.
struct breakdown {
	struct context *context;
	enum grouping by;
	ARRAY(struct owner) owners;
	ARRAY(struct breakdown_row) rows; // of one owner: by cause, delays first, and then by size
	struct intern texts;
};

void breakdown_init(struct breakdown *breakdown, struct context *context, enum grouping by);
void breakdown_deinit(struct breakdown *breakdown);

// Makes `rows` those of this owner, which has at least one.
void breakdown_select(struct breakdown *breakdown, const struct owner *owner);

// tree.c: the short form for people.
void breakdown_add_tree(struct breakdown *breakdown, struct result *result);
