#include "readers/perf/feeder.h"

enum { PARCELS_BEFORE_THREAD = 16 };

void feeder_init(struct feeder *feeder, const struct attr_set *attrs)
{
	*feeder = (struct feeder){.lock = PTHREAD_MUTEX_INITIALIZER,
				  .has_room = PTHREAD_COND_INITIALIZER,
				  .has_parcels = PTHREAD_COND_INITIALIZER};
	order_init(&feeder->order, attrs);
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
	for (size_t i = 0; i < FEEDER_PARCELS; i++) {
		struct parcel *parcel = feeder->parcels[i];

		if (!parcel)
			continue;
		order_release(&feeder->order, parcel);
		free(parcel->notes.items);
		free(parcel->finished.items);
		free(parcel);
	}
	error_destroy(feeder->failure);
	order_deinit(&feeder->order);
}

static struct parcel *parcel_at(struct feeder *feeder, size_t number)
{
	struct parcel **parcel = &feeder->parcels[number % FEEDER_PARCELS];

	return *parcel ? *parcel : (*parcel = NEW(struct parcel));
}

static bool ends_thread(const struct parcel *parcel)
{
	return parcel->is_last || parcel->description;
}

// Each side is woken only when it has a good part of the ring to work on: a wakeup costs as much as
// several parcels.
static void *fill_ahead(void *context)
{
	struct feeder *feeder = context;

	for (bool done = false; !done;) {
		struct parcel *parcel = parcel_at(feeder, feeder->filled);
		struct error *err = order_fill(&feeder->order, parcel);

		pthread_mutex_lock(&feeder->lock);
		feeder->failure = err;
		feeder->filled += !err;
		feeder->thread_done = err || ends_thread(parcel);
		if (feeder->thread_done || feeder->filled - feeder->taken >= FEEDER_PARCELS / 4)
			pthread_cond_signal(&feeder->has_parcels);
		while (feeder->filled - feeder->taken == FEEDER_PARCELS - 1 && !feeder->stopping &&
		       !feeder->thread_done)
			pthread_cond_wait(&feeder->has_room, &feeder->lock);
		done = feeder->thread_done || feeder->stopping;
		pthread_mutex_unlock(&feeder->lock);
	}
	return NULL;
}

static struct error *take_from_thread(struct feeder *feeder, struct parcel **out,
				      const struct parcel **upcoming)
{
	struct parcel *parcel = NULL;

	pthread_mutex_lock(&feeder->lock);
	while (feeder->taken == feeder->filled && !feeder->thread_done)
		pthread_cond_wait(&feeder->has_parcels, &feeder->lock);
	if (feeder->taken < feeder->filled)
		parcel = feeder->parcels[feeder->taken++ % FEEDER_PARCELS];
	if (feeder->taken < feeder->filled)
		*upcoming = feeder->parcels[feeder->taken % FEEDER_PARCELS];
	if (feeder->filled - feeder->taken == FEEDER_PARCELS / 2)
		pthread_cond_signal(&feeder->has_room);
	pthread_mutex_unlock(&feeder->lock);
	if (!parcel || ends_thread(parcel))
		join_thread(feeder);
	*out = parcel;
	return parcel ? NULL : TAKE(feeder->failure);
}

// Without a thread one parcel is enough, which a short recording's start-up gains from.
static struct error *fill_here(struct feeder *feeder, struct parcel **out)
{
	struct parcel *parcel = parcel_at(feeder, feeder->filled);

	*out = parcel;
	return order_fill(&feeder->order, parcel);
}

struct error *feeder_next(struct feeder *feeder, struct parcel **out,
			  const struct parcel **upcoming)
{
	// A thread that waits on a pipe could not be stopped; and failing to start one costs only
	// time.
	if (!feeder->threaded && feeder->plain_parcels == PARCELS_BEFORE_THREAD &&
	    input_progress(feeder->order.scanner.sections.items[0].input) >= 0)
		feeder->threaded = pthread_create(&feeder->thread, NULL, fill_ahead, feeder) == 0;
	*upcoming = NULL;
	TRY(feeder->threaded ? take_from_thread(feeder, out, upcoming) : fill_here(feeder, out));
	feeder->plain_parcels = !*out || (*out)->description ? 0 : feeder->plain_parcels + 1;
	return NULL;
}
