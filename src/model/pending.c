#include "model/pending.h"

#include "base/limits.h"

// Most look-ups are for a key that is not there, and are quickest if they meet no other.
enum { SPARSE_KEYS = 256 };

struct pending_node {
	struct pending_node *older, *newer;
	uint64_t key;
	uint64_t record[];
};

void pending_init(struct pending *pending, size_t record_size,
		  void (*give_up)(void *context, void *record), void *context)
{
	*pending = (struct pending){record_size, give_up, context};
}

void pending_deinit(struct pending *pending)
{
	map_deinit(&pending->by_key);
	arena_deinit(&pending->arena);
}

void *pending_find(const struct pending *pending, uint64_t key)
{
	struct pending_node *node = map_get(&pending->by_key, key);

	return node ? node->record : NULL;
}

void *pending_search(const struct pending *pending, size_t most,
		     bool (*matches)(const void *record, const void *wanted), const void *wanted)
{
	for (struct pending_node *node = pending->newest; node && most--; node = node->older)
		if (matches(node->record, wanted))
			return node->record;
	return NULL;
}

void pending_remove(struct pending *pending, uint64_t key)
{
	struct pending_node *node = map_remove(&pending->by_key, key);

	*(node->older ? &node->older->newer : &pending->oldest) = node->newer;
	*(node->newer ? &node->newer->older : &pending->newest) = node->older;
	node->older = pending->spare;
	pending->spare = node;
}

static void give_up_oldest(struct pending *pending)
{
	pending->give_up(pending->context, pending->oldest->record);
	pending_remove(pending, pending->oldest->key);
}

void *pending_add(struct pending *pending, uint64_t key)
{
	size_t size = sizeof(struct pending_node) + pending->record_size;

	if (pending->by_key.count * size >= LIMIT_IN_FLIGHT_BYTES)
		give_up_oldest(pending);

	struct pending_node *node = pending->spare;

	map_reserve(&pending->by_key, SPARSE_KEYS);
	if (node)
		pending->spare = node->older;
	else
		node = arena_alloc(&pending->arena, size);
	memset(node, 0, size);
	node->key = key;
	node->older = pending->newest;
	*(node->older ? &node->older->newer : &pending->oldest) = node;
	pending->newest = node;
	map_put(&pending->by_key, key, node);
	return node->record;
}

void pending_give_up_all(struct pending *pending)
{
	while (pending->oldest)
		give_up_oldest(pending);
}
