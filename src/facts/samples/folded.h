// Stacks as people name them. Frames are labels, so stacks that differ only in what is not shown,
// such as the thread, the CPU or the binary, are one.
#pragma once

#include "facts/samples.h"

struct fold_request {
	// Only the stacks that have this function, and of them its outermost call and what it
	// called. If it is unknown, every stack whole, under the name of its task.
	struct str focus;
	bool wants_callers; // of the focus, innermost first, in place of its callees
	bool is_inverted; // without a focus: leaf first, and the task last
};

// Starts zeroed. A stack's root frame is the index of its event, and the others are labels.
struct folded_stacks {
	struct stack_tree tree;
	struct intern labels;
};

void folded_stacks_deinit(struct folded_stacks *self);

// Takes the stacks of the chosen tasks, and empties the tree of `samples`.
void folded_stacks_fill(struct folded_stacks *self, struct samples *samples,
			const struct sample_facts *facts, const struct fold_request *request);

// Gives the weight of each frame that has less than `least_share` of its event to its caller. The
// first frame of a stack always stays.
void folded_stacks_prune(struct folded_stacks *self, const struct sample_facts *facts,
			 double least_share);

// Appends the labels of a stack's frames, which are as `stack_tree_path` gives them, joined by ';'.
void folded_stacks_write(const struct folded_stacks *self, const frame_list *frames,
			 struct buffer *out);
