#include "base/offload.h"

#include <pthread.h>

// A reader's thread sleeps for about a millisecond at a time, and the jobs must last that long.
enum { JOBS = 48, BUFFER_BYTES = 32 << 10 };

struct job {
	void (*process)(void *self, const void *records, const void *end);
	void *self;
	char *buffer, *end; // the buffer is made at first need, and stays when the job is done
};

struct offload {
	ARRAY(struct offload_stream *) streams;

	pthread_mutex_t lock; // guards the rest
	pthread_cond_t has_run;
	struct job jobs[JOBS];
	size_t submitted, done, helpers;
	bool is_running;
};

struct offload *offload_create(void)
{
	struct offload *offload = NEW(struct offload);

	pthread_mutex_init(&offload->lock, NULL);
	pthread_cond_init(&offload->has_run, NULL);
	return offload;
}

void offload_destroy(struct offload *offload)
{
	if (!offload)
		return;
	for (size_t i = 0; i < JOBS; i++)
		free(offload->jobs[i].buffer);
	free(offload->streams.items);
	free(offload);
}

// The lock is held before and after.
static bool run_job(struct offload *offload)
{
	if (offload->is_running || offload->done == offload->submitted)
		return false;

	const struct job job = offload->jobs[offload->done % JOBS];

	offload->is_running = true;
	pthread_mutex_unlock(&offload->lock);
	job.process(job.self, job.buffer, job.end);
	pthread_mutex_lock(&offload->lock);
	offload->is_running = false;
	offload->done++;
	pthread_cond_signal(&offload->has_run);
	return true;
}

static void reduce_jobs_to(struct offload *offload, size_t count)
{
	while (offload->submitted - offload->done > count)
		if (!run_job(offload))
			pthread_cond_wait(&offload->has_run, &offload->lock);
}

void offload_stream_submit(struct offload_stream *stream)
{
	struct offload *offload = stream->offload;

	pthread_mutex_lock(&offload->lock);
	reduce_jobs_to(offload, offload->helpers ? JOBS - 1 : 0);
	if (offload->helpers) {
		struct job *job = &offload->jobs[offload->submitted++ % JOBS];
		char *spare = job->buffer ?: xrealloc(NULL, 1, BUFFER_BYTES);

		*job = (struct job){stream->process, stream->self, stream->buffer, stream->at};
		stream->buffer = spare;
		pthread_mutex_unlock(&offload->lock);
	} else {
		pthread_mutex_unlock(&offload->lock);
		stream->process(stream->self, stream->buffer, stream->at);
	}
	stream->at = stream->buffer;
	stream->end = stream->buffer + BUFFER_BYTES;
}

void offload_finish(struct offload *offload)
{
	ARRAY_EACH(stream, offload->streams)
		if ((*stream)->at != (*stream)->buffer)
			offload_stream_submit(*stream);
	pthread_mutex_lock(&offload->lock);
	reduce_jobs_to(offload, 0);
	pthread_mutex_unlock(&offload->lock);
}

struct offload_stream *
offload_stream_create(struct offload *offload,
		      void (*process)(void *self, const void *records, const void *end), void *self)
{
	struct offload_stream *stream = NEW(struct offload_stream);

	stream->at = stream->buffer = xrealloc(NULL, 1, BUFFER_BYTES);
	stream->end = stream->buffer + BUFFER_BYTES;
	stream->offload = offload;
	stream->process = process;
	stream->self = self;
	ARRAY_PUSH(offload->streams, stream);
	return stream;
}

void offload_stream_destroy(struct offload_stream *stream)
{
	struct offload *offload = stream->offload;

	ARRAY_EACH(each, offload->streams)
		if (*each == stream)
			*each = offload->streams.items[--offload->streams.count];
	free(stream->buffer);
	free(stream);
}

static void count_helper(struct offload *offload, int change)
{
	if (!offload)
		return;
	pthread_mutex_lock(&offload->lock);
	offload->helpers += (size_t)change;
	pthread_mutex_unlock(&offload->lock);
}

void offload_join(struct offload *offload)
{
	count_helper(offload, 1);
}

void offload_leave(struct offload *offload)
{
	count_helper(offload, -1);
}

bool offload_help(struct offload *offload)
{
	if (!offload)
		return false;
	pthread_mutex_lock(&offload->lock);

	bool has_run = run_job(offload);

	pthread_mutex_unlock(&offload->lock);
	return has_run;
}
