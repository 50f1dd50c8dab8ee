#include "trace/merge.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"

void merge_deinit(struct merge *merge)
{
	free(merge->nodes);
	*merge = (struct merge){0};
}

void merge_reserve(struct merge *merge, size_t slots)
{
	assert(slots <= 1U << MERGE_SLOT_BITS);
	if (merge->nodes && slots <= merge->slots)
		return;

	struct merge larger = {.slots = 1};

	while (larger.slots < slots)
		larger.slots *= 2;
	larger.nodes = xrealloc(NULL, larger.slots * 2, sizeof(*larger.nodes));
	memset(larger.nodes, 0xff, larger.slots * 2 * sizeof(*larger.nodes));
	for (size_t slot = 0; merge->nodes && slot < merge->slots; slot++) {
		struct merge_node leaf = merge->nodes[merge->slots + slot];

		merge_replay(&larger, slot, leaf.time, leaf.tag);
	}
	free(merge->nodes);
	*merge = larger;
}
