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
	uint32_t earlier; // before the sort: the previous with this culprit and detail, plus 1
	int64_t cause_ns; // of all the owner's rows with this cause
};

// What each row needs of its culprit.
struct named_culprit {
	const struct task *task; // of the first pass
	struct str name;
	int64_t id;
	uint32_t key; // the same for those that share a row
	bool merges;
};

// Owners come most delayed first.
struct breakdown {
	struct context *context;
	enum grouping by;
	ARRAY(struct owner) owners;
	ARRAY(struct breakdown_row) rows; // of one owner: by cause, delays first, and then by size

	struct intern texts; // of details, and of the names that merge
	struct map detail_ids; // by address
	ARRAY(struct named_culprit) culprits; // by task index
	ARRAY(uint32_t) keys_by_name; // by the id of its text
	struct map latest_rows; // by culprit's key and detail: the index of a row, plus 1
};

void breakdown_init(struct breakdown *breakdown, struct context *context, enum grouping by);
void breakdown_deinit(struct breakdown *breakdown);

// Makes `rows` those of this owner, which has at least one.
void breakdown_select(struct breakdown *breakdown, const struct owner *owner);

// The same, but in no order, and without `cause_ns`.
void breakdown_gather(struct breakdown *breakdown, const struct owner *owner);

// tree.c: the short form for people.
void breakdown_add_tree(struct breakdown *breakdown, struct result *result);
