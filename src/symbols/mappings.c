#include "symbols/mappings.h"

#include "base/memory.h"

// Functions here take over the references that they are given, and hand over those they return.
struct mapping_node {
	struct mapping mapping;
	struct mapping_node *left, *right;
	uint32_t priority, references;
};

static struct mapping_node *share(struct mapping_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void release(struct mapping_node *node)
{
	if (!node || --node->references)
		return;
	release(node->left);
	release(node->right);
	free(node);
}

static struct mapping_node *create(struct mapping mapping, uint32_t priority)
{
	struct mapping_node *node = NEW(struct mapping_node);

	*node = (struct mapping_node){mapping, .priority = priority, .references = 1};
	return node;
}

// A node that may be changed: this one, or a copy if others refer to it.
static struct mapping_node *unshare(struct mapping_node *node)
{
	if (node->references == 1)
		return node;

	struct mapping_node *copy = create(node->mapping, node->priority);

	copy->left = share(node->left);
	copy->right = share(node->right);
	node->references--;
	return copy;
}

// Into the mappings that start before `address`, and the others.
static void split(struct mapping_node *node, uint64_t address, struct mapping_node **before,
		  struct mapping_node **after)
{
	while (node) {
		node = unshare(node);
		if (node->mapping.start < address) {
			*before = node;
			before = &node->right;
			node = node->right;
		} else {
			*after = node;
			after = &node->left;
			node = node->left;
		}
	}
	*before = *after = NULL;
}

static struct mapping_node *join(struct mapping_node *before, struct mapping_node *after)
{
	if (!before || !after)
		return before ? before : after;
	if (before->priority > after->priority) {
		before = unshare(before);
		before->right = join(before->right, after);
		return before;
	}
	after = unshare(after);
	after->left = join(before, after->left);
	return after;
}

void mappings_deinit(struct mappings *set)
{
	release(TAKE(set->root));
}

struct mappings mappings_copy(const struct mappings *set)
{
	return (struct mappings){share(set->root)};
}

void mappings_add(struct mappings *set, struct mapping mapping, uint32_t priority)
{
	if (mapping.start >= mapping.end)
		return;

	const struct mapping *last = mappings_find(set, mapping.end);
	struct mapping_node *before, *covered, *after, *tail = NULL;

	if (last && last->start < mapping.end)
		tail = create((struct mapping){mapping.end, last->end,
					       last->offset + (mapping.end - last->start),
					       last->binary},
			      priority * 0x9e3779b1U);
	split(set->root, mapping.start, &before, &after);
	split(after, mapping.end, &covered, &after);
	release(covered);

	// Splitting has unshared the path to the last mapping before this one.
	for (struct mapping_node *node = before; node; node = node->right)
		node->mapping.end = MIN(node->mapping.end, mapping.start);
	set->root = join(join(before, create(mapping, priority)), join(tail, after));
}

const struct mapping *mappings_find(const struct mappings *set, uint64_t address)
{
	const struct mapping_node *node = set->root;

	while (node && (address < node->mapping.start || address >= node->mapping.end))
		node = address < node->mapping.start ? node->left : node->right;
	return node ? &node->mapping : NULL;
}
