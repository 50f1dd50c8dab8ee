#include "base/pipeline.h"

#include <assert.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "base/number.h"

void pipeline_init(struct pipeline *pipeline, const struct pipeline_stages *stages, void *self,
		   bool may_block, struct offload *offload)
{
	assert(stages->slots >= 4 && stages->slots <= PIPELINE_MOST_SLOTS);
	*pipeline = (struct pipeline){
		.stages = stages,
		.self = self,
		.offload = offload,
		.wanted_threads = stages->refine ? PIPELINE_MOST_THREADS : 1,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.has_slots = PTHREAD_COND_INITIALIZER,
	};
	if (may_block)
		pipeline->wanted_threads = 0;
}

static void join_threads(struct pipeline *pipeline)
{
	if (!pipeline->thread_count)
		return;
	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_stopping = true;
	pthread_cond_broadcast(&pipeline->has_room);
	pthread_mutex_unlock(&pipeline->lock);
	for (size_t i = 0; i < pipeline->thread_count; i++)
		thread_join(&pipeline->threads[i]);
	pipeline->thread_count = pipeline->started_threads = 0;
	pipeline->is_stopping = false;
}

void pipeline_stop(struct pipeline *pipeline)
{
	join_threads(pipeline);
	pipeline->taken = pipeline->filled = pipeline->taken_since_pause = 0;
	pipeline->is_paused = false;
	memset(pipeline->states, 0, sizeof(pipeline->states));
}

static size_t backlog(const struct pipeline *pipeline)
{
	return pipeline->filled - pipeline->taken;
}

static bool can_fill(const struct pipeline *pipeline)
{
	return !pipeline->is_filling && !pipeline->is_paused &&
	       backlog(pipeline) < pipeline->stages->slots - 1;
}

// In these three, the lock is held before and after.
static void mark_ready(struct pipeline *pipeline, size_t slot)
{
	const struct pipeline_stages *stages = pipeline->stages;

	pipeline->states[slot] = SLOT_READY;

	// A wakeup costs as much as several slots that need no refining, so each side is woken only
	// for a good part of the ring.
	if (stages->refine || pipeline->is_paused || backlog(pipeline) >= stages->slots / 4)
		pthread_cond_signal(&pipeline->has_slots);
}

static void refine(struct pipeline *pipeline, size_t slot, size_t thread)
{
	pipeline->states[slot] = SLOT_NOT_READY;
	pthread_mutex_unlock(&pipeline->lock);
	pipeline->stages->refine(pipeline->self, slot, thread);
	pthread_mutex_lock(&pipeline->lock);
	mark_ready(pipeline, slot);
}

// Fills the next free slot, and refines it unless that is left to others.
static void prepare(struct pipeline *pipeline, size_t thread)
{
	int avoided_cpu = thread ? pipeline->consumer_cpu : -1;
	const struct pipeline_stages *stages = pipeline->stages;
	size_t slot = pipeline->filled % stages->slots;

	pipeline->is_filling = true;
	pthread_mutex_unlock(&pipeline->lock);
	thread_leave_cpu(avoided_cpu);

	bool has_more = stages->fill(pipeline->self, slot);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->is_filling = false;
	pipeline->is_paused = !has_more;
	pipeline->filled++;
	if (!stages->refine) {
		mark_ready(pipeline, slot);
		return;
	}
	pthread_cond_signal(&pipeline->has_room);
	pthread_cond_signal(&pipeline->has_slots);
	if (stages->fills_apart && thread)
		pipeline->states[slot] = SLOT_UNREFINED;
	else
		refine(pipeline, slot, thread);
}

// The consumer takes the one that it needs first, and a thread the one that is still in its cache.
// False if there is none.
static bool refine_any(struct pipeline *pipeline, size_t thread)
{
	for (size_t i = 0; i < backlog(pipeline); i++) {
		size_t slot = (thread ? pipeline->filled - 1 - i : pipeline->taken + i) %
			      pipeline->stages->slots;

		if (pipeline->states[slot] == SLOT_UNREFINED) {
			refine(pipeline, slot, thread);
			return true;
		}
	}
	return false;
}

// The lock is held before and after. False if there was nothing to do.
static bool help(struct pipeline *pipeline)
{
	pthread_mutex_unlock(&pipeline->lock);

	bool has_helped = offload_help(pipeline->offload);

	pthread_mutex_lock(&pipeline->lock);
	return has_helped;
}

// The lock is held before and after.
static void wait_a_moment(struct pipeline *pipeline)
{
	const long moment_ns = 100 * NS_PER_US;
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + moment_ns) / NS_PER_S;
	until.tv_nsec = (until.tv_nsec + moment_ns) % NS_PER_S;
	pthread_cond_clockwait(&pipeline->has_room, &pipeline->lock, CLOCK_MONOTONIC, &until);
}

// Waking a thread costs the consumer as much as a slot does, so a thread looks for work by itself.
// It sleeps only once the consumer has long stood still, as it does for a pager.
static void rest(struct pipeline *pipeline, size_t moments)
{
	enum { PATIENCE = 100 };

	if (moments < PATIENCE) {
		wait_a_moment(pipeline);
		return;
	}
	pipeline->sleepers++;
	pthread_cond_wait(&pipeline->has_room, &pipeline->lock);
	pipeline->sleepers--;
}

static bool goes_on(const struct pipeline *pipeline)
{
	return !pipeline->is_stopping && !pipeline->is_paused;
}

// The lock is held before and after. False if there was nothing to do.
static bool do_a_job(struct pipeline *pipeline, size_t thread)
{
	bool is_well_ahead = backlog(pipeline) >= pipeline->stages->slots / 2;

	if ((is_well_ahead || !can_fill(pipeline)) && help(pipeline))
		return true;
	if (!goes_on(pipeline))
		return false;
	if (!can_fill(pipeline))
		return refine_any(pipeline, thread);
	prepare(pipeline, thread);
	return true;
}

static void work(void *context)
{
	struct pipeline *pipeline = context;

	offload_join(pipeline->offload);
	pthread_mutex_lock(&pipeline->lock);

	size_t thread = ++pipeline->started_threads;

	for (size_t idle = 0; goes_on(pipeline);) {
		if (do_a_job(pipeline, thread))
			idle = 0;
		else if (goes_on(pipeline))
			rest(pipeline, idle++);
	}
	pthread_mutex_unlock(&pipeline->lock);
	offload_leave(pipeline->offload);
}

// Asks at each slot, since the budget has room again when another trace is done.
static void add_thread(struct pipeline *pipeline)
{
	if (pipeline->thread_count < pipeline->wanted_threads && !pipeline->is_paused &&
	    pipeline->taken_since_pause >= pipeline->stages->lead_in &&
	    thread_start(&pipeline->threads[pipeline->thread_count], work, pipeline))
		pipeline->thread_count++;
}

size_t pipeline_next(struct pipeline *pipeline)
{
	const struct pipeline_stages *stages = pipeline->stages;

	pthread_mutex_lock(&pipeline->lock);
	pipeline->consumer_cpu = sched_getcpu();
	// Without a thread one slot is enough, and stays in the cache.
	if (!pipeline->thread_count && pipeline->taken)
		pipeline->filled = --pipeline->taken;
	if (!backlog(pipeline))
		pipeline->is_paused = false;
	add_thread(pipeline);

	size_t slot = pipeline->taken % stages->slots;

	// The consumer helps in place of waiting, unless that only moves `fill` between cores.
	while (pipeline->states[slot] != SLOT_READY) {
		if (can_fill(pipeline) &&
		    ((stages->refine && !stages->fills_apart) || !pipeline->thread_count))
			prepare(pipeline, 0);
		else if (!refine_any(pipeline, 0))
			pthread_cond_wait(&pipeline->has_slots, &pipeline->lock);
	}
	pipeline->states[slot] = SLOT_NOT_READY;
	pipeline->taken++;
	if (backlog(pipeline) <= stages->slots / (pipeline->sleepers ? 2 : 4))
		pthread_cond_signal(&pipeline->has_room);

	bool is_at_pause = pipeline->is_paused && !backlog(pipeline);

	pthread_mutex_unlock(&pipeline->lock);
	pipeline->taken_since_pause = is_at_pause ? 0 : pipeline->taken_since_pause + 1;
	if (is_at_pause)
		join_threads(pipeline);
	return slot;
}

bool pipeline_peek(struct pipeline *pipeline, size_t *slot)
{
	pthread_mutex_lock(&pipeline->lock);
	*slot = pipeline->taken % pipeline->stages->slots;

	bool is_ready = pipeline->states[*slot] == SLOT_READY;

	pthread_mutex_unlock(&pipeline->lock);
	return is_ready;
}

bool pipeline_runs_ahead(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);

	bool has_threads = pipeline->thread_count;

	pthread_mutex_unlock(&pipeline->lock);
	return has_threads;
}
