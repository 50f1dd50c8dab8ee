#include "trace/merge.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"

void merge_deinit(struct merge *merge)
{
	free(merge->times);
	*merge = (struct merge){0};
}

void merge_reserve(struct merge *merge, size_t slots)
{
	assert(slots <= 1U << MERGE_SLOT_BITS);
	if (merge->times && slots <= merge->slots)
		return;

	struct merge larger = {.slots = 1};

	while (larger.slots < slots)
		larger.slots *= 2;
	larger.times = xrealloc(NULL, larger.slots * 4, sizeof(*larger.times));
	larger.tags = larger.times + larger.slots * 2;
	memset(larger.times, 0xff, larger.slots * 4 * sizeof(*larger.times));
	for (size_t leaf = merge->slots; merge->times && leaf < merge->slots * 2; leaf++)
		merge_replay(&larger, leaf - merge->slots, merge->times[leaf], merge->tags[leaf]);
	free(merge->times);
	*merge = larger;
}
