#include "readers/text/window.h"

#include "readers/text/types.h"

struct ranked {
	struct event event;
	size_t rank;
	size_t run; // how often time had stepped back before it
};

void window_deinit(struct window *window)
{
	for (size_t i = 0; i < COUNT_OF(window->blocks); i++) {
		buffer_deinit(&window->blocks[i].text);
		buffer_deinit(&window->blocks[i].spill);
		arena_deinit(&window->blocks[i].records);
		arena_deinit(&window->blocks[i].arena);
	}
	free(window->events.items);
}

void window_advance(struct window *window)
{
	window->events.count -= window->taken;
	if (window->taken)
		memmove(window->events.items, window->events.items + window->taken,
			window->events.count * sizeof(struct event));
	window->older = window->events.count;
	window->taken = window->ready = 0;
	window->filling ^= 1;
	window_block(window)->spill.length = 0;
	arena_reset(&window_block(window)->arena);
}

void window_take_back(struct window *window, int64_t time_ns, int64_t other_ns)
{
	enum { RECENT = 8 };
	struct event *events = window->events.items;
	size_t count = window->events.count;

	for (size_t at = count; at-- > count - MIN(count, RECENT);) {
		if (events[at].time_ns != time_ns)
			continue;
		events[at].time_ns = other_ns;
		if (!event_marks_time(&events[at]))
			continue;
		memmove(events + at, events + at + 1,
			(--window->events.count - at) * sizeof(*events));
		window->older -= at < window->older;
	}
	window->is_shuffled = true;
}

// Two lines can be the same within a microsecond, but not with a step back in time between them.
static bool is_repeat(const struct ranked *first, const struct ranked *item)
{
	enum { MOST_AT_ONE_TIME = 64 };
	const struct event *ev = &item->event;

	if (ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED))
		return false;
	for (const struct ranked *other = item; other > first && item - other < MOST_AT_ONE_TIME &&
						(--other)->event.time_ns == ev->time_ns;)
		if (other->run != item->run && other->event.type == ev->type &&
		    other->event.cpu == ev->cpu && other->event.tid == ev->tid &&
		    str_equal(((const struct record *)other->event.source)->payload,
			      ((const struct record *)ev->source)->payload))
			return true;
	return false;
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = COMPARE(a->event.time_ns, b->event.time_ns);

	return order ? order : COMPARE(a->rank, b->rank);
}

// Sorts the first `count` events, and returns how many come up to the older block's last.
static size_t sort_events(struct window *window, size_t count)
{
	SCOPED_FREE struct ranked *sorted = xcalloc(count + 1, sizeof(*sorted));
	struct event *events = window->events.items;
	size_t through_older = 0, run = 0;
	int64_t last_ns = 0;

	for (size_t i = 0; i < count; i++) {
		if (!(events[i].flags & EVENT_SIDEBAND)) {
			run += events[i].time_ns < last_ns;
			last_ns = events[i].time_ns;
		}
		sorted[i] = (struct ranked){events[i], i, run};
	}
	sort_items(sorted, count, sizeof(*sorted), compare_ranked);
	for (size_t i = 0; i < count; i++) {
		events[i] = sorted[i].event;
		if (is_repeat(sorted, &sorted[i])) {
			events[i].kind = EV_OTHER;
			if (!window->repeats++)
				window->repeat_ns = events[i].time_ns;
		}
		if (sorted[i].rank < window->older)
			through_older = i + 1;
	}
	return through_older;
}

void window_release(struct window *window, bool is_open)
{
	size_t count = window->events.count - is_open;

	window->ready = window->is_shuffled ? sort_events(window, count) : window->older;
	if (window->ready)
		window->released_ns = window->events.items[window->ready - 1].time_ns;

	// Starting afresh keeps one wild time from having every later chunk sorted.
	window->latest_ns = count > window->ready ? window->events.items[count - 1].time_ns : 0;
	window->is_shuffled = false;
	if (is_open) {
		window->events.count--;
		window_add(window, window->events.items[count].time_ns);
	}
}

void window_release_all(struct window *window)
{
	if (window->is_shuffled)
		sort_events(window, window->events.count);
	window->ready = window->events.count;
}

void window_take(struct window *window, struct batch *batch)
{
	batch->count = MIN(window->ready - window->taken, BATCH_EVENTS);
	if (batch->count)
		batch->events = window->events.items + window->taken;
	window->taken += batch->count;
}
