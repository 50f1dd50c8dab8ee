#include "base/offload.h"

#include <pthread.h>

// A reader's thread sleeps for about a millisecond at a time, and the jobs must last that long.
enum { JOBS = 48, BUFFER_BYTES = 32 << 10, ANNEX_BYTES = 2 * BUFFER_BYTES };

struct job {
	void (*process)(void *self, const struct offload_job *job);
	void *self;
	struct offload_buffers
		buffers; // they are made at first need, and stay when the job is done
	const char *end;
};

struct offload {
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

static void buffers_deinit(struct offload_buffers *buffers)
{
	free(buffers->records);
	free(buffers->annex.items);
}

void offload_destroy(struct offload *offload)
{
	if (!offload)
		return;
	for (size_t i = 0; i < JOBS; i++)
		buffers_deinit(&offload->jobs[i].buffers);
	free(offload);
}

static void process_job(const struct job *job)
{
	job->process(job->self, &(struct offload_job){job->buffers.records, job->end,
						      job->buffers.annex.items});
}

// The lock is held before and after.
static bool run_job(struct offload *offload)
{
	if (offload->is_running || offload->done == offload->submitted)
		return false;

	const struct job job = offload->jobs[offload->done % JOBS];

	offload->is_running = true;
	pthread_mutex_unlock(&offload->lock);
	process_job(&job);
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

// False if there is no helper. Every earlier job is then done. Otherwise the caller gets the
// buffers of one that is.
static bool queue_job(struct offload *offload, struct job *job)
{
	pthread_mutex_lock(&offload->lock);
	reduce_jobs_to(offload, JOBS - 1);

	// Only now, since the last may have left meanwhile.
	bool has_helper = offload->helpers;

	if (has_helper) {
		struct job *slot = &offload->jobs[offload->submitted++ % JOBS];
		struct offload_buffers spare = slot->buffers;

		*slot = *job;
		job->buffers = spare;
	} else {
		reduce_jobs_to(offload, 0);
	}
	pthread_mutex_unlock(&offload->lock);
	return has_helper;
}

static void start_records(struct offload_stream *stream, struct offload_buffers buffers)
{
	stream->buffers = buffers;
	stream->buffers.annex.count = 0;
	stream->buffers.annex.capacity = MIN(buffers.annex.capacity, ANNEX_BYTES);
	stream->at = stream->buffers.records = buffers.records ?: xrealloc(NULL, 1, BUFFER_BYTES);
	stream->end = stream->at + BUFFER_BYTES;
}

void offload_stream_submit(struct offload_stream *stream)
{
	struct job job = {stream->process, stream->self, stream->buffers, stream->at};

	if (stream->at == stream->buffers.records)
		return;
	stream->submitted_bytes = offload_stream_bytes(stream);
	if (!stream->offload || !queue_job(stream->offload, &job))
		process_job(&job);
	start_records(stream, job.buffers);
}

// A job ends early where its annex is large, so that this grows only for one record.
void offload_grow_annex(struct offload_stream *stream, size_t size)
{
	__auto_type annex = &stream->buffers.annex;

	if (annex->count + size > ANNEX_BYTES)
		stream->end = stream->at;
	annex->capacity = MAX(annex->count + size, ANNEX_BYTES);
	annex->items = xrealloc(annex->items, 1, annex->capacity);
}

void offload_finish(struct offload *offload)
{
	if (!offload)
		return;
	pthread_mutex_lock(&offload->lock);
	reduce_jobs_to(offload, 0);
	pthread_mutex_unlock(&offload->lock);
}

void offload_stream_finish(struct offload_stream *stream)
{
	offload_stream_submit(stream);
	offload_finish(stream->offload);
}

struct offload_stream *
offload_stream_create(struct offload *offload,
		      void (*process)(void *self, const struct offload_job *job), void *self)
{
	struct offload_stream *stream = NEW(struct offload_stream);

	stream->offload = offload;
	stream->process = process;
	stream->self = self;
	start_records(stream, stream->buffers);
	return stream;
}

void offload_stream_destroy(struct offload_stream *stream)
{
	if (!stream)
		return;
	buffers_deinit(&stream->buffers);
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
