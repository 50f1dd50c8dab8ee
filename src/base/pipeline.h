// Prepares work ahead of its consumer, on as many threads as help and the budget has.
//
// The work passes through a ring of numbered slots, whose content is the user's. A slot is filled,
// then refined, then taken. The same calls are made in the same order of slots with any number of
// threads, none included, so the result never depends on that.
#pragma once

#include "base/offload.h"
#include "base/threads.h"

enum { PIPELINE_MOST_SLOTS = 32, PIPELINE_MOST_THREADS = 4 };

struct pipeline_stages {
	size_t slots; // at least 4
	size_t lead_in; // so many slots are taken before a thread is worth its start

	// One call at a time, in order. After false, no slot is filled until the consumer has taken
	// this one and asks for another: that is both the end and a pause.
	bool (*fill)(void *self, size_t slot);

	// Optional. Several calls run at once, so it may touch nothing but its slot and what
	// belongs to its thread: 0 is the consumer, and the others count up to
	// PIPELINE_MOST_THREADS. Which one gets a slot is chance.
	void (*refine)(void *self, size_t slot, size_t thread);

	// `fill` has much state, such as a decompressor's window, which should stay in one core's
	// cache. So the consumer leaves it to the threads, and those refine only while the ring is
	// full.
	bool fills_apart;
};

struct pipeline {
	const struct pipeline_stages *stages;
	void *self;
	struct offload *offload;
	size_t thread_count, wanted_threads;
	struct thread threads[PIPELINE_MOST_THREADS];
	size_t taken_since_pause;

	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_room, has_slots;
	size_t taken, filled; // counts of slots; the consumer still holds the last that it took
	size_t started_threads; // that have taken their number
	size_t sleepers; // threads that wait to be woken, and not just for a moment
	int consumer_cpu;
	enum { SLOT_NOT_READY, SLOT_UNREFINED, SLOT_READY } states[PIPELINE_MOST_SLOTS];
	bool is_filling, is_paused, is_stopping;
};

// `may_block` says that `fill` waits on a pipe. It then gets no thread, since none could be
// stopped. Its threads help with `offload`, which may be NULL, while they are well ahead.
void pipeline_init(struct pipeline *pipeline, const struct pipeline_stages *stages, void *self,
		   bool may_block, struct offload *offload);

// Ends the threads, and forgets what they prepared. Accepts a zeroed pipeline too.
void pipeline_stop(struct pipeline *pipeline);

// The next slot, which is the caller's until the next call.
size_t pipeline_next(struct pipeline *pipeline);

// The slot after that, if it is ready: a hint for prefetching.
bool pipeline_peek(struct pipeline *pipeline, size_t *slot);

// Whether it has asked for threads and got none, so that no slot is filled before it is taken.
static inline bool pipeline_is_alone(const struct pipeline *pipeline)
{
	return !pipeline->thread_count && pipeline->taken_since_pause > pipeline->stages->lead_in;
}

// For `fill`. If false, the consumer is done with this slot before the next is filled.
bool pipeline_runs_ahead(struct pipeline *pipeline);
