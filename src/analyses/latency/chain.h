// --pair and --sequence: the steps between events that the user names.
#pragma once

#include "analyses/analysis.h"
#include "analyses/latency/key.h"
#include "model/pairs.h"
#include "model/pending.h"
#include "model/sequence.h"

struct chain_observer {
	void (*pair)(void *self, const struct pair *pair);

	// A first event that could not be measured; it is told once for each step.
	void (*overlap)(void *self, const struct pair *start);
	void *self;
};

struct chain {
	struct model *model;
	struct chain_observer observer;
	struct str events[SEQUENCE_MAX_EVENTS]; // as the user gave them
	size_t length;
	uint64_t narrowed; // the places written as EVENT=NAME
	struct key key;

	struct pair_names names;
	const struct pair_name
		*steps[SEQUENCE_MAX_EVENTS]; // then the whole, if it is no single step
	size_t step_count;

	struct losses losses;
	struct pending runs; // of `struct sequence`, by key
	ARRAY(uint64_t) places; // in the list, by type id
	uint64_t seen, keyed; // the places that some event has, and some event with a key
	int64_t keyless; // events
};

// Reads --pair or --sequence, and --key. `chain_deinit` is due even after a failure.
struct error *chain_init(struct chain *chain, struct context *context,
			 const struct chain_observer *observer) MUST_USE;
void chain_deinit(struct chain *chain);

// The name under which whole sequences are reported, or NULL if they have one step.
static inline const struct pair_name *chain_whole(const struct chain *chain)
{
	return chain->step_count == chain->length ? chain->steps[chain->length - 1] : NULL;
}

// Reports what is still open. An error if the trace lacks one of the events, or the key.
struct error *chain_finish(struct chain *chain) MUST_USE;
