// Slices in `why`: the one to explain, and those that a stall fell in.
#pragma once

#include "causes/common/prose.h"
#include "facts/slices.h"

// In the first pass. The caller sets what comes before `by_task`, and frees that.
struct slice_choice {
	struct facts *facts;
	struct time_point at; // if it is given, the slice must begin then, or be chosen and hold it
	bool is_by_name;
	ARRAY(struct interval) by_task; // the longest, as one interval of running
};

void slice_choice_start(struct slice_choice *choice);

// The longest of the tasks that the filter chooses, or NULL.
const struct interval *slice_choice_best(const struct slice_choice *choice);

// In the later pass: what is known of one stall. Starts zeroed.
struct slice_setting {
	const struct pair_name *own; // if the stall is a whole slice
	ARRAY(struct pair) inner; // the long ones inside that
	const struct pair_name *outermost, *innermost; // otherwise those that it fell in
};

// For each slice of the stall's task that ends.
void slice_setting_see(struct slice_setting *setting, const struct interval *stall,
		       const struct pair *slice);

// As the stall itself ends.
void slice_setting_surround(struct slice_setting *setting, struct slices *slices,
			    const struct task *task);

// "its slice 'draw'", or `otherwise`.
struct phrase slice_setting_name(const struct slice_setting *setting, const char *otherwise);

void slice_setting_tell(const struct slice_setting *setting, struct prose *prose);
