// Hot code gives the same call chain again and again. A cache of recent chains counts such repeats,
// and adds them to the sums in one go when their entry is needed for another chain. A repeat then
// costs a hash and a comparison, in place of two look-ups for each frame.
#pragma once

#include "facts/samples/sums.h"

// All that decides, beside its chain, where a sample is added.
struct chain_key {
	const struct sampled_event *event;
	const struct task *task;
	uint64_t mappings; // their version
	uint64_t address;
	int32_t cpu; // or NO_ID, where it does not matter
	uint16_t space, is_in_softirq;
};

struct recent_chain {
	struct chain_key key;
	ARRAY(uint8_t) chain;
	struct observation repeats; // its stack is in `places`
	frame_list places;
};

// Starts zeroed but for the sums.
struct recent_chains {
	struct sample_sums *sums;
	struct recent_chain *entries;
	uint32_t tries, misses; // in this round
	uint32_t bypasses; // so many more samples go past the cache, because the last round missed
};

void recent_chains_deinit(struct recent_chains *self);

// Adds the repeats that are still held to the sums.
void recent_chains_flush(struct recent_chains *self);

static inline bool recent_chains_pay_off(struct recent_chains *self)
{
	if (LIKELY(!self->bypasses))
		return true;
	self->bypasses--;
	return false;
}

// Counts the sample and returns NULL if its chain is there. Otherwise it returns the entry to give
// to `recent_chains_keep`.
struct recent_chain *recent_chains_count(struct recent_chains *self, const struct chain_key *key,
					 const struct sample *sample);

// `seen` is what came of that sample, which the caller has added itself.
void recent_chains_keep(struct recent_chains *self, struct recent_chain *entry,
			const struct chain_key *key, const struct sample *sample,
			const struct observation *seen);
