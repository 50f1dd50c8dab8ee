// Work that the model's thread leaves to a reader's thread, which would otherwise idle.
//
// A stream has records of one kind and a function that processes them. Each full buffer is a job.
// Jobs run one at a time and in order, on a helper if there is one, and else on the writer's
// thread. So the function sees the same records in the same order with any number of threads. Until
// `offload_stream_finish`, nothing else may touch what it touches.
//
//	model   |write 1|write 2|write 3|write 4|finish: 4|
//	reader  |read|  |1|read|  |2|3|read|
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

struct offload;

struct offload *offload_create(void);
void offload_destroy(struct offload *offload); // after its streams and its helpers

// Returns once the jobs that were handed over are done. Accepts NULL.
void offload_finish(struct offload *offload);

// What one call of a stream's function gets.
struct offload_job {
	const void *first, *end; // the records
	const void *annex; // what was added to them, in their order
};

struct offload_buffers {
	char *records;
	ARRAY(char) annex;
};

struct offload_stream {
	char before[64]; // keeps what a helper uses out of the cache line that each record changes
	char *at, *end; // the room for more records
	struct offload_buffers buffers;
	uint64_t submitted_bytes;
	struct offload *offload;
	void (*process)(void *self, const struct offload_job *job);
	void *self;
	char after[64];
};

// Without an `offload`, the writer processes the records itself.
struct offload_stream *
offload_stream_create(struct offload *offload,
		      void (*process)(void *self, const struct offload_job *job), void *self);

// None of its jobs is still to be done. Accepts NULL.
void offload_stream_destroy(struct offload_stream *stream);

// Hands over the records so far.
void offload_stream_submit(struct offload_stream *stream) RARE;

// Returns once they are processed too.
void offload_stream_finish(struct offload_stream *stream);

// Of all its records so far.
static inline uint64_t offload_stream_bytes(const struct offload_stream *stream)
{
	return stream->submitted_bytes + (uint64_t)(stream->at - stream->buffers.records);
}

// A helper's core read the buffers last.
enum { OFFLOAD_PREFETCH_BYTES = 1024 };

// Room for one more record, for the caller to fill before it adds another. The size is a multiple
// of 8, and small.
static ALWAYS_INLINE void *offload_add(struct offload_stream *stream, size_t size)
{
	if (UNLIKELY(stream->end - stream->at < (ptrdiff_t)size))
		offload_stream_submit(stream);

	char *record = stream->at;

	prefetch_to_write(record + OFFLOAD_PREFETCH_BYTES, size);
	stream->at += size;
	return record;
}

void offload_grow_annex(struct offload_stream *stream, size_t size) RARE;

// Room for more about the last record, which stays where it is. The size is any multiple of 8.
static ALWAYS_INLINE void *offload_annex(struct offload_stream *stream, size_t size)
{
	__auto_type annex = &stream->buffers.annex;

	if (UNLIKELY(annex->capacity - annex->count < size))
		offload_grow_annex(stream, size);

	char *room = annex->items + annex->count;

	__builtin_prefetch(room + OFFLOAD_PREFETCH_BYTES, 1);
	annex->count += size;
	return room;
}

// A helper says when it comes and goes, and calls `offload_help` when it has time. That is false if
// there was no job to run. Each accepts NULL.
void offload_join(struct offload *offload);
void offload_leave(struct offload *offload);
bool offload_help(struct offload *offload);
