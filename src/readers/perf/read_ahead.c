#include "readers/perf/read_ahead.h"

enum { BATCHES_BEFORE_THREAD = 16 };

void read_ahead_init(struct read_ahead *ahead, const struct attr_set *attrs)
{
	*ahead = (struct read_ahead){.lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_room = PTHREAD_COND_INITIALIZER,
				     .has_batches = PTHREAD_COND_INITIALIZER};
	order_init(&ahead->order, attrs);
}

static void join_thread(struct read_ahead *ahead)
{
	if (!ahead->threaded)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->has_room);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	ahead->threaded = ahead->stopping = ahead->thread_done = false;
}

void read_ahead_deinit(struct read_ahead *ahead)
{
	join_thread(ahead);
	for (size_t i = 0; i < READ_AHEAD_BATCHES; i++) {
		struct merged_batch *merged = ahead->batches[i];

		if (!merged)
			continue;
		order_release(&ahead->order, merged);
		free(merged->notes.items);
		free(merged->finished.items);
		free(merged);
	}
	error_destroy(ahead->failure);
	order_deinit(&ahead->order);
}

static struct merged_batch *batch_at(struct read_ahead *ahead, size_t number)
{
	struct merged_batch **merged = &ahead->batches[number % READ_AHEAD_BATCHES];

	return *merged ? *merged : (*merged = NEW(struct merged_batch));
}

static bool ends_thread(const struct merged_batch *merged)
{
	return merged->is_last || merged->description;
}

// Each side is woken only when it has a good part of the ring to work on: a wakeup costs as much as
// several batches.
static void *fill_ahead(void *context)
{
	struct read_ahead *ahead = context;

	for (bool done = false; !done;) {
		struct merged_batch *merged = batch_at(ahead, ahead->filled);
		struct error *err = order_fill(&ahead->order, merged);

		pthread_mutex_lock(&ahead->lock);
		ahead->failure = err;
		ahead->filled += !err;
		ahead->thread_done = err || ends_thread(merged);
		if (ahead->thread_done || ahead->filled - ahead->taken >= READ_AHEAD_BATCHES / 4)
			pthread_cond_signal(&ahead->has_batches);
		while (ahead->filled - ahead->taken == READ_AHEAD_BATCHES - 1 && !ahead->stopping &&
		       !ahead->thread_done)
			pthread_cond_wait(&ahead->has_room, &ahead->lock);
		done = ahead->thread_done || ahead->stopping;
		pthread_mutex_unlock(&ahead->lock);
	}
	return NULL;
}

static struct error *take_from_thread(struct read_ahead *ahead, struct merged_batch **out,
				      const struct merged_batch **upcoming)
{
	struct merged_batch *merged = NULL;

	pthread_mutex_lock(&ahead->lock);
	while (ahead->taken == ahead->filled && !ahead->thread_done)
		pthread_cond_wait(&ahead->has_batches, &ahead->lock);
	if (ahead->taken < ahead->filled)
		merged = ahead->batches[ahead->taken++ % READ_AHEAD_BATCHES];
	if (ahead->taken < ahead->filled)
		*upcoming = ahead->batches[ahead->taken % READ_AHEAD_BATCHES];
	if (ahead->filled - ahead->taken == READ_AHEAD_BATCHES / 2)
		pthread_cond_signal(&ahead->has_room);
	pthread_mutex_unlock(&ahead->lock);
	if (!merged || ends_thread(merged))
		join_thread(ahead);
	*out = merged;
	return merged ? NULL : TAKE(ahead->failure);
}

// Without a thread one batch is enough, which a short recording's start-up gains from.
static struct error *fill_here(struct read_ahead *ahead, struct merged_batch **out)
{
	struct merged_batch *merged = batch_at(ahead, ahead->filled);

	*out = merged;
	return order_fill(&ahead->order, merged);
}

struct error *read_ahead_next(struct read_ahead *ahead, struct merged_batch **out,
			      const struct merged_batch **upcoming)
{
	// A thread that waits on a pipe could not be stopped; and failing to start one costs only
	// time.
	if (!ahead->threaded && ahead->plain_batches == BATCHES_BEFORE_THREAD &&
	    input_progress(ahead->order.scanner.sections.items[0].input) >= 0)
		ahead->threaded = pthread_create(&ahead->thread, NULL, fill_ahead, ahead) == 0;
	*upcoming = NULL;
	TRY(ahead->threaded ? take_from_thread(ahead, out, upcoming) : fill_here(ahead, out));
	ahead->plain_batches = !*out || (*out)->description ? 0 : ahead->plain_batches + 1;
	return NULL;
}
