// Runs the scanner ahead of its consumer, on a second thread once the recording proves long enough
// to pay for one. The blocks are the same either way.
#pragma once

#include <pthread.h>

#include "readers/perf/scanner.h"

enum { FEEDER_QUEUE = 32 };

struct feeder {
	struct scanner scanner;
	size_t plain_blocks; // since the last description

	pthread_t thread;
	bool threaded;
	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_room, has_blocks;
	struct block *queue[FEEDER_QUEUE];
	size_t head, count;
	struct pages *free_pages;
	struct error *failure;
	bool thread_done, stopping;
};

// Then fill in the scanner.
void feeder_init(struct feeder *feeder);
void feeder_deinit(struct feeder *feeder);

// The next block, which the caller owns, or NULL at the end. After a description the scanner rests
// until the next call, so that the attributes may be changed meanwhile.
struct error *feeder_next(struct feeder *feeder, struct block **out) MUST_USE;

// Pages of BLOCK_BYTES, and their return for reuse.
struct pages *feeder_take_pages(struct feeder *feeder);
void feeder_return_pages(struct feeder *feeder, struct pages *pages);
