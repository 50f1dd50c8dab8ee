// Work that the model's thread leaves to a reader's thread, which would otherwise idle.
//
// A stream has records of one kind and a function that processes them. Each full buffer is a job.
// Jobs run one at a time and in order, on a helper if there is one, and else on the writer's
// thread. So the function sees the same records in the same order with any number of threads. Until
// `offload_finish`, nothing else may touch what it touches.
//
//	model   |write 1|write 2|write 3|write 4|finish: 4|
//	reader  |read|  |1|read|  |2|3|read|
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct offload;

struct offload *offload_create(void);
void offload_destroy(struct offload *offload); // after its streams and its helpers

// Processes every record that has been written.
void offload_finish(struct offload *offload);

struct offload_stream {
	char before[64]; // keeps what a helper uses out of the cache line that each record changes
	char *at, *end; // the room for more records
	char after[64];
	char *buffer;
	struct offload *offload;
	void (*process)(void *self, const void *records, const void *end);
	void *self;
};

struct offload_stream *offload_stream_create(struct offload *offload,
					     void (*process)(void *self, const void *records,
							     const void *end),
					     void *self);

// It has no records that are yet to be processed.
void offload_stream_destroy(struct offload_stream *stream);

void offload_stream_submit(struct offload_stream *stream) RARE;

// Room for one more record, for the caller to fill. The size is a multiple of 8.
static ALWAYS_INLINE void *offload_add(struct offload_stream *stream, size_t size)
{
	enum { AHEAD_BYTES = 1024 };

	if (UNLIKELY((size_t)(stream->end - stream->at) < size))
		offload_stream_submit(stream);

	char *record = stream->at;

	// A helper's core read it last.
	__builtin_prefetch(record + AHEAD_BYTES, 1);
	stream->at += size;
	return record;
}

// A helper says when it comes and goes, and calls `offload_help` when it has time. That is false if
// there was no job to run. Each accepts NULL.
void offload_join(struct offload *offload);
void offload_leave(struct offload *offload);
bool offload_help(struct offload *offload);
