#include "facts/samples/recent.h"

enum { ENTRY_BITS = 12, ENTRIES = 1 << ENTRY_BITS, ROUND = 2 * ENTRIES, ROUNDS_BYPASSED = 15 };

void recent_chains_deinit(struct recent_chains *self)
{
	for (size_t i = 0; self->entries && i < ENTRIES; i++) {
		free(self->entries[i].chain.items);
		free(self->entries[i].places.items);
	}
	free(self->entries);
}

static void flush_entry(struct recent_chains *self, struct recent_chain *entry)
{
	if (!entry->repeats.sum.samples)
		return;
	sample_sums_add(self->sums, &entry->repeats);
	entry->repeats.sum = (struct sample_sum){0};
}

void recent_chains_flush(struct recent_chains *self)
{
	for (size_t i = 0; self->entries && i < ENTRIES; i++)
		flush_entry(self, &self->entries[i]);
}

static size_t index_of(const struct chain_key *key, const struct cursor *chain)
{
	uint64_t hash = key->address + ((uint64_t)key->cpu << 32) +
			(key->task ? (uint64_t)key->task->index << 44 : 0) + key->event->index;

	for (size_t at = 0; at + 8 <= chain->size; at += 8)
		hash = (hash << 7 | hash >> 57) + load_u64(chain->data + at, false);
	return (hash * 0x9e3779b97f4a7c15) >> (64 - ENTRY_BITS);
}

static bool is_same(const struct recent_chain *entry, const struct chain_key *key,
		    const struct cursor *chain)
{
	const struct chain_key *own = &entry->key;

	return own->address == key->address && own->event == key->event && own->task == key->task &&
	       own->mappings == key->mappings && own->cpu == key->cpu && own->space == key->space &&
	       own->is_in_softirq == key->is_in_softirq && entry->chain.count == chain->size &&
	       (!chain->size || !memcmp(entry->chain.items, chain->data, chain->size));
}

struct recent_chain *recent_chains_count(struct recent_chains *self, const struct chain_key *key,
					 const struct sample *sample)
{
	if (UNLIKELY(!self->entries))
		self->entries = xcalloc(ENTRIES, sizeof(*self->entries));
	if (UNLIKELY(++self->tries == ROUND)) {
		self->bypasses = self->misses > ROUND * 2 / 3 ? ROUND * ROUNDS_BYPASSED : 0;
		self->tries = self->misses = 0;
	}

	struct recent_chain *entry = &self->entries[index_of(key, &sample->chain)];

	if (!is_same(entry, key, &sample->chain)) {
		self->misses++;
		return entry;
	}
	entry->repeats.sum.samples++;
	accumulate(&entry->repeats.sum.period, sample->period);
	return NULL;
}

void recent_chains_keep(struct recent_chains *self, struct recent_chain *entry,
			const struct chain_key *key, const struct sample *sample,
			const struct observation *seen)
{
	flush_entry(self, entry);
	entry->key = *key;
	entry->chain.count = sample->chain.size;
	ARRAY_RESERVE(entry->chain, entry->chain.count + 1);
	if (sample->chain.size)
		memcpy(entry->chain.items, sample->chain.data, sample->chain.size);
	entry->places.count = 0;
	frame_list_append(&entry->places, seen->stack.ids, seen->stack.count);
	entry->repeats = *seen;
	entry->repeats.stack.ids = entry->places.items;
	entry->repeats.sum = (struct sample_sum){0};
}
