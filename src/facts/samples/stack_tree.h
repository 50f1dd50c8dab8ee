// Stacks as a tree, in which those that start alike share their frames. A frame is any number that
// the owner gives a meaning. A node holds a run of frames, up to where stacks part or one ends:
//
//   main;run;parse         [main run] -+- [parse]
//   main;run;step;solve                +- [step solve]
//
// So a new stack costs its own frames and at most two nodes, and finding an old one takes one
// look-up for each place where it parts from the others.
#pragma once

#include "facts/samples/event.h"

#define NO_NODE UINT32_MAX

typedef ARRAY(uint32_t) frame_list;

static inline void frame_list_append(frame_list *list, const uint32_t *frames, size_t count)
{
	ARRAY_RESERVE(*list, list->count + count);
	for (size_t i = 0; i < count; i++)
		list->items[list->count++] = frames[i];
}

void frame_list_reverse(frame_list *list);

struct stack_node {
	uint32_t parent;
	uint32_t first, length; // its first frame, and how many it has
	uint32_t rest; // where the others are in the tree's `frames`
	uint32_t stack; // one more than the index of the stack that ends here, or 0
};

struct stack {
	uint32_t leaf; // a node
	uint32_t root_frame;
	struct sample_sum sum;
};

enum { QUEUED_STACKS = 16 };

struct queued_stack {
	size_t start, length; // in the queue's frames
	struct sample_sum sum;
};

// Starts zeroed.
struct stack_tree {
	ARRAY(struct stack_node) nodes;
	ARRAY(struct stack) stacks; // in order of first sight
	frame_list frames;
	uint32_t *slots; // a hash table of one more than each node, by its parent and first frame
	unsigned slot_bits;

	// Stacks that are yet to be added. Together they wait for memory once, and not each in
	// turn.
	struct queued_stack queued[QUEUED_STACKS];
	size_t queued_count;
	frame_list queued_frames;
};

static inline uint32_t stack_node_frame(const struct stack_tree *tree,
					const struct stack_node *node, size_t index)
{
	return index ? tree->frames.items[node->rest + index - 1] : node->first;
}

// Leaves it empty, and fit for use.
void stack_tree_deinit(struct stack_tree *tree);

// Adds to the stack of these frames, root first. There is at least one.
void stack_tree_add(struct stack_tree *tree, const frame_list *frames, struct sample_sum sum);

// Between adding and reading. It also gives back the memory that only adding needs.
void stack_tree_settle(struct stack_tree *tree);

// Replaces `frames` by those from the root to the end of a node.
void stack_tree_path(const struct stack_tree *tree, uint32_t node, frame_list *frames);

// Prepares for `stack_tree_path` of a stack. Each of the steps, from 0, goes one node further from
// the leaf, and needs what the one before has fetched.
enum { STACK_PREFETCH_STEPS = 4 };
void stack_tree_prefetch(const struct stack_tree *tree, const struct stack *stack, unsigned step);

// How many turns of a loop before the stack's own a step is due.
static inline size_t stack_prefetch_lead(unsigned step)
{
	return 3 * (size_t)(STACK_PREFETCH_STEPS - step);
}

// Every step that is due, in a loop over the tree's own `stacks`.
void stack_tree_prefetch_after(const struct stack_tree *tree, const struct stack *stack);

// By node, the sum of the stacks that pass through it. The caller frees it.
struct sample_sum *stack_tree_totals(const struct stack_tree *tree);
