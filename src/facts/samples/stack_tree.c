#include "facts/samples/stack_tree.h"

#include "base/map.h"

enum { FEWEST_SLOT_BITS = 8, SLOT_BITS_IN_CACHE = 16 };

void frame_list_reverse(frame_list *list)
{
	for (size_t low = 0, high = list->count; low + 1 < high; low++) {
		uint32_t frame = list->items[low];

		list->items[low] = list->items[--high];
		list->items[high] = frame;
	}
}

void stack_tree_deinit(struct stack_tree *tree)
{
	free(tree->nodes.items);
	free(tree->stacks.items);
	free(tree->frames.items);
	free(tree->slots);
	free(tree->queued_frames.items);
	*tree = (struct stack_tree){0};
}

static inline size_t home_of(const struct stack_tree *tree, uint32_t parent, uint32_t frame)
{
	return (map_key_pair(frame, parent) * 0x9e3779b97f4a7c15) >> (64 - tree->slot_bits);
}

static inline size_t next_slot(const struct stack_tree *tree, size_t at)
{
	return (at + 1) & (((size_t)1 << tree->slot_bits) - 1);
}

static inline uint32_t *probe(const struct stack_tree *tree, uint32_t parent, uint32_t frame)
{
	size_t at = home_of(tree, parent, frame);

	for (; tree->slots[at]; at = next_slot(tree, at)) {
		const struct stack_node *node = &tree->nodes.items[tree->slots[at] - 1];

		if (node->parent == parent && node->first == frame)
			break;
	}
	return &tree->slots[at];
}

static void file_node(struct stack_tree *tree, uint32_t id)
{
	const struct stack_node *node = &tree->nodes.items[id];

	*probe(tree, node->parent, node->first) = id + 1;
}

static bool is_full(const struct stack_tree *tree)
{
	return tree->nodes.count >= ((size_t)1 << tree->slot_bits) / 2;
}

static RARE void grow(struct stack_tree *tree)
{
	for (tree->slot_bits = MAX(tree->slot_bits, FEWEST_SLOT_BITS); is_full(tree);)
		tree->slot_bits++;
	free(tree->slots);
	tree->slots = xcalloc((size_t)1 << tree->slot_bits, sizeof(*tree->slots));
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		const struct stack_node *node = &tree->nodes.items[id];
		const struct stack_node *later = node + MIN(16, tree->nodes.count - 1 - id);
		size_t at = home_of(tree, node->parent, node->first);

		__builtin_prefetch(&tree->slots[home_of(tree, later->parent, later->first)], 1);
		while (tree->slots[at])
			at = next_slot(tree, at);
		tree->slots[at] = id + 1;
	}
}

// Gives the first frames of the node in a slot to a new parent. The node keeps its number, so its
// children and its stack still find it.
static void split(struct stack_tree *tree, uint32_t *slot, uint32_t length)
{
	uint32_t lower = *slot - 1, upper = (uint32_t)tree->nodes.count;
	struct stack_node old = tree->nodes.items[lower];

	ARRAY_PUSH(tree->nodes, (struct stack_node){.parent = old.parent,
						    .first = old.first,
						    .length = length,
						    .rest = old.rest});
	tree->nodes.items[lower] =
		(struct stack_node){.parent = upper,
				    .first = tree->frames.items[old.rest + length - 1],
				    .length = old.length - length,
				    .rest = old.rest + length,
				    .stack = old.stack};
	*slot = upper + 1;
	file_node(tree, lower);
}

static uint32_t add_node(struct stack_tree *tree, uint32_t parent, const uint32_t *frames,
			 size_t count)
{
	if (tree->frames.count + count >= NO_NODE) // frames and nodes are numbered in 32 bits
		out_of_memory();
	ARRAY_PUSH(tree->nodes, (struct stack_node){.parent = parent,
						    .first = *frames,
						    .length = (uint32_t)count,
						    .rest = (uint32_t)tree->frames.count});
	frame_list_append(&tree->frames, frames + 1, count - 1);
	file_node(tree, (uint32_t)tree->nodes.count - 1);
	return (uint32_t)tree->nodes.count - 1;
}

static uint32_t leaf_for(struct stack_tree *tree, const uint32_t *frames, size_t count)
{
	uint32_t id = NO_NODE;

	while (count) {
		uint32_t *slot = probe(tree, id, *frames), same = 1;

		if (!*slot)
			return add_node(tree, id, frames, count);

		const struct stack_node *node = &tree->nodes.items[*slot - 1];

		while (same < MIN(node->length, count) &&
		       stack_node_frame(tree, node, same) == frames[same])
			same++;
		if (same < node->length)
			split(tree, slot, same);
		id = *slot - 1;
		frames += same;
		count -= same;
	}
	return id;
}

static void add_stack(struct stack_tree *tree, const uint32_t *frames, size_t count,
		      struct sample_sum sum)
{
	if (UNLIKELY(is_full(tree)))
		grow(tree);

	uint32_t leaf = leaf_for(tree, frames, count);
	struct stack_node *node = &tree->nodes.items[leaf];

	if (!node->stack) {
		ARRAY_PUSH(tree->stacks, (struct stack){leaf, frames[0]});
		node->stack = (uint32_t)tree->stacks.count;
	}
	sample_sum_add(&tree->stacks.items[node->stack - 1].sum, sum);
}

static ALWAYS_INLINE void prefetch_frames(const struct stack_tree *tree,
					  const struct stack_node *node)
{
	enum { MOST_FRAMES = 32 };

	if (node->length > 1)
		prefetch_bytes(&tree->frames.items[node->rest],
			       MIN(node->length - 1, MOST_FRAMES) * sizeof(uint32_t));
}

// A stack on its way down the tree.
struct descent {
	const uint32_t *frames, *end;
	uint32_t parent;
};

// False if it is sure to end there. The frames of a node are fetched, and taken to be the stack's.
static inline bool descend(const struct stack_tree *tree, struct descent *at)
{
	uint32_t slot = *probe(tree, at->parent, *at->frames);
	const struct stack_node *node = slot ? &tree->nodes.items[slot - 1] : NULL;

	if (!node)
		return false;
	prefetch_frames(tree, node);
	if (node->length >= at->end - at->frames) {
		ARRAY_PREFETCH(tree->stacks, node->stack - (size_t)1);
		return false;
	}
	at->frames += node->length;
	at->parent = slot - 1;
	return true;
}

// Takes all the queued stacks down the tree abreast, only to bring their paths into the cache.
static void prefetch_queued(const struct stack_tree *tree)
{
	enum { SLOTS_IN_A_ROW = 3 };
	struct descent all[QUEUED_STACKS];
	size_t count = tree->queued_count;

	for (size_t i = 0; i < count; i++) {
		const uint32_t *frames = tree->queued_frames.items + tree->queued[i].start;

		all[i] = (struct descent){frames, frames + tree->queued[i].length, NO_NODE};
	}
	for (size_t left; count; count = left) {
		for (size_t i = 0; i < count; i++)
			__builtin_prefetch(
				&tree->slots[home_of(tree, all[i].parent, *all[i].frames)]);
		for (size_t i = 0; i < count; i++)
			for (size_t at = home_of(tree, all[i].parent, *all[i].frames), n = 0;
			     tree->slots[at] && n < SLOTS_IN_A_ROW; at = next_slot(tree, at), n++)
				__builtin_prefetch(&tree->nodes.items[tree->slots[at] - 1]);
		left = 0;
		for (size_t i = 0; i < count; i++)
			if (descend(tree, &all[i]))
				all[left++] = all[i];
	}
}

static void add_queued(struct stack_tree *tree)
{
	if (tree->slot_bits > SLOT_BITS_IN_CACHE)
		prefetch_queued(tree);
	for (const struct queued_stack *each = tree->queued;
	     each < tree->queued + tree->queued_count; each++)
		add_stack(tree, tree->queued_frames.items + each->start, each->length, each->sum);
	tree->queued_count = tree->queued_frames.count = 0;
}

void stack_tree_add(struct stack_tree *tree, const frame_list *frames, struct sample_sum sum)
{
	tree->queued[tree->queued_count++] =
		(struct queued_stack){tree->queued_frames.count, frames->count, sum};
	frame_list_append(&tree->queued_frames, frames->items, frames->count);
	if (tree->queued_count == QUEUED_STACKS)
		add_queued(tree);
}

void stack_tree_settle(struct stack_tree *tree)
{
	add_queued(tree);
	free(TAKE(tree->slots));
	tree->slot_bits = 0;
}

void stack_tree_path(const struct stack_tree *tree, uint32_t node, frame_list *frames)
{
	for (frames->count = 0; node != NO_NODE; node = tree->nodes.items[node].parent) {
		const struct stack_node *at = &tree->nodes.items[node];

		ARRAY_RESERVE(*frames, frames->count + at->length);

		uint32_t *next = frames->items + frames->count;

		for (uint32_t i = at->length - 1; i--;)
			*next++ = tree->frames.items[at->rest + i];
		*next = at->first;
		frames->count += at->length;
	}
	frame_list_reverse(frames);
}

void stack_tree_prefetch(const struct stack_tree *tree, const struct stack *stack, unsigned step)
{
	const struct stack_node *node = &tree->nodes.items[stack->leaf];

	if (step == 1)
		prefetch_frames(tree, node);
	for (; step && node->parent != NO_NODE; step--)
		node = &tree->nodes.items[node->parent];
	prefetch_bytes(node, sizeof(*node));
}

void stack_tree_prefetch_after(const struct stack_tree *tree, const struct stack *stack)
{
	size_t left = (size_t)(tree->stacks.items + tree->stacks.count - stack) - 1;

	for (unsigned step = 0; step < STACK_PREFETCH_STEPS; step++)
		stack_tree_prefetch(tree, stack + MIN(stack_prefetch_lead(step), left), step);
}

struct sample_sum *stack_tree_totals(const struct stack_tree *tree)
{
	struct sample_sum *totals = xcalloc(tree->nodes.count, sizeof(*totals));

	ARRAY_EACH(stack, tree->stacks) {
		stack_tree_prefetch_after(tree, stack);
		for (uint32_t id = stack->leaf; id != NO_NODE; id = tree->nodes.items[id].parent)
			sample_sum_add(&totals[id], stack->sum);
	}
	return totals;
}
