#include "readers/perf/relay.h"

void relay_init(struct relay *relay, struct header *header)
{
	order_init(&relay->order, header);
	relay->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	relay->has_room = relay->has_chunks = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}

static void move_blocks(block_list *to, block_list *from)
{
	ARRAY_EACH(block, *from)
		ARRAY_PUSH(*to, *block);
	from->count = 0;
}

static void join_thread(struct relay *relay)
{
	if (!relay->threaded)
		return;
	pthread_mutex_lock(&relay->lock);
	relay->stopping = true;
	pthread_cond_signal(&relay->has_room);
	pthread_mutex_unlock(&relay->lock);
	pthread_join(relay->thread, NULL);
	relay->threaded = relay->order.stops_at_news = false;
	for (size_t i = 0; i < RELAY_CHUNKS; i++)
		move_blocks(&relay->order.finished, &relay->chunks[i].finished);
}

void relay_deinit(struct relay *relay)
{
	join_thread(relay);
	for (size_t i = 0; i < RELAY_CHUNKS; i++)
		free(relay->chunks[i].finished.items);
	error_destroy(relay->failure);
	order_deinit(&relay->order);
}

// As in the feeder, each side is woken only when it has half a ring of work.
static void *order_ahead(void *context)
{
	struct relay *relay = context;
	struct order *order = &relay->order;
	bool done = false;

	for (size_t at = 0; !done; at = (at + 1) % RELAY_CHUNKS) {
		struct chunk *chunk = &relay->chunks[at];

		chunk->count = chunk->taken = 0;
		move_blocks(&order->finished, &chunk->finished);

		struct error *err = order_fill(order, chunk->records, CHUNK_RECORDS, &chunk->count);

		move_blocks(&chunk->finished, &order->finished);
		chunk->progress = order_progress(order);
		pthread_mutex_lock(&relay->lock);
		relay->failure = err;
		relay->count += chunk->count > 0;
		relay->thread_done = !chunk->count || order->held;
		if (relay->thread_done || relay->count >= RELAY_CHUNKS / 2)
			pthread_cond_signal(&relay->has_chunks);
		while (relay->count == RELAY_CHUNKS && !relay->stopping && !relay->thread_done)
			pthread_cond_wait(&relay->has_room, &relay->lock);
		done = relay->thread_done || relay->stopping;
		pthread_mutex_unlock(&relay->lock);
	}
	return NULL;
}

// Gives back the present chunk and waits for the next. There is none once the thread has ended.
static void take_chunk(struct relay *relay)
{
	pthread_mutex_lock(&relay->lock);
	if (relay->current) {
		relay->head = (relay->head + 1) % RELAY_CHUNKS;
		if (--relay->count == RELAY_CHUNKS / 2)
			pthread_cond_signal(&relay->has_room);
	}
	while (!relay->count && !relay->thread_done)
		pthread_cond_wait(&relay->has_chunks, &relay->lock);
	relay->current = relay->count ? &relay->chunks[relay->head] : NULL;
	pthread_mutex_unlock(&relay->lock);
}

static void start_thread(struct relay *relay)
{
	relay->was_threaded = relay->order.stops_at_news = true;
	relay->threaded = pthread_create(&relay->thread, NULL, order_ahead, relay) == 0;
	if (!relay->threaded)
		relay->order.stops_at_news = false;
}

struct error *relay_next(struct relay *relay, const struct ordered_record **records, size_t *count)
{
	if (!relay->was_threaded && relay->order.feeder.threaded)
		start_thread(relay);
	if (relay->threaded && (!relay->current || relay->current->taken == relay->current->count))
		take_chunk(relay);

	struct chunk *chunk = relay->current;

	if (chunk) {
		*records = chunk->records + chunk->taken;
		*count = MIN(chunk->count - chunk->taken, BATCH_EVENTS);
		chunk->taken += *count;
		relay->progress = chunk->progress;
		return NULL;
	}
	join_thread(relay);
	TRY(TAKE(relay->failure));
	*records = relay->chunks[0].records;
	TRY(order_fill(&relay->order, relay->chunks[0].records, BATCH_EVENTS, count));
	relay->progress = order_progress(&relay->order);
	return NULL;
}
