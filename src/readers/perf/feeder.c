#include "readers/perf/feeder.h"

enum { BLOCKS_BEFORE_THREAD = 24 };

void feeder_init(struct feeder *feeder)
{
	*feeder = (struct feeder){.lock = PTHREAD_MUTEX_INITIALIZER,
				  .has_room = PTHREAD_COND_INITIALIZER,
				  .has_blocks = PTHREAD_COND_INITIALIZER};
}

static void join_thread(struct feeder *feeder)
{
	if (!feeder->threaded)
		return;
	pthread_mutex_lock(&feeder->lock);
	feeder->stopping = true;
	pthread_cond_signal(&feeder->has_room);
	pthread_mutex_unlock(&feeder->lock);
	pthread_join(feeder->thread, NULL);
	feeder->threaded = feeder->stopping = feeder->thread_done = false;
}

void feeder_deinit(struct feeder *feeder)
{
	join_thread(feeder);
	for (size_t i = 0; i < feeder->count; i++)
		block_destroy(feeder->queue[(feeder->head + i) % FEEDER_QUEUE]);
	while (feeder->free_pages)
		pages_destroy(feeder_take_pages(feeder));
	error_destroy(feeder->failure);
	scanner_deinit(&feeder->scanner);
}

struct pages *feeder_take_pages(struct feeder *feeder)
{
	pthread_mutex_lock(&feeder->lock);

	struct pages *pages = feeder->free_pages;

	if (pages)
		feeder->free_pages = pages->next_free;
	pthread_mutex_unlock(&feeder->lock);
	return pages ? pages : pages_create(BLOCK_BYTES);
}

void feeder_return_pages(struct feeder *feeder, struct pages *pages)
{
	if (!pages || pages->size != BLOCK_BYTES) {
		pages_destroy(pages);
		return;
	}
	pthread_mutex_lock(&feeder->lock);
	pages->next_free = feeder->free_pages;
	feeder->free_pages = pages;
	pthread_mutex_unlock(&feeder->lock);
}

// Each side is woken only when it has half a queue of work: a wakeup costs as much as a block.
static void *scan_ahead(void *context)
{
	struct feeder *feeder = context;

	for (bool done = false; !done;) {
		struct block *block = NULL;
		struct error *err =
			scanner_next(&feeder->scanner, feeder_take_pages(feeder), &block);

		pthread_mutex_lock(&feeder->lock);
		feeder->failure = err;
		if (block)
			feeder->queue[(feeder->head + feeder->count++) % FEEDER_QUEUE] = block;
		feeder->thread_done = !block || block->is_description;
		if (feeder->thread_done || feeder->count >= FEEDER_QUEUE / 2)
			pthread_cond_signal(&feeder->has_blocks);
		while (feeder->count == FEEDER_QUEUE && !feeder->stopping && !feeder->thread_done)
			pthread_cond_wait(&feeder->has_room, &feeder->lock);
		done = feeder->thread_done || feeder->stopping;
		pthread_mutex_unlock(&feeder->lock);
	}
	return NULL;
}

static struct error *dequeue(struct feeder *feeder, struct block **out)
{
	struct block *block = NULL;

	pthread_mutex_lock(&feeder->lock);
	while (!feeder->count && !feeder->thread_done)
		pthread_cond_wait(&feeder->has_blocks, &feeder->lock);
	if (feeder->count) {
		block = feeder->queue[feeder->head];
		feeder->head = (feeder->head + 1) % FEEDER_QUEUE;
		if (--feeder->count == FEEDER_QUEUE / 2)
			pthread_cond_signal(&feeder->has_room);
	}
	pthread_mutex_unlock(&feeder->lock);
	if (!block || block->is_description)
		join_thread(feeder);
	*out = block;
	return block ? NULL : TAKE(feeder->failure);
}

struct error *feeder_next(struct feeder *feeder, struct block **out)
{
	// A thread that waits on a pipe could not be stopped; and failing to start one costs only
	// time.
	if (!feeder->threaded && feeder->plain_blocks == BLOCKS_BEFORE_THREAD &&
	    input_progress(feeder->scanner.sections.items[0].input) >= 0)
		feeder->threaded = pthread_create(&feeder->thread, NULL, scan_ahead, feeder) == 0;
	TRY(feeder->threaded ? dequeue(feeder, out)
			     : scanner_next(&feeder->scanner, feeder_take_pages(feeder), out));
	feeder->plain_blocks = *out && (*out)->is_description ? 0 : feeder->plain_blocks + 1;
	return NULL;
}
