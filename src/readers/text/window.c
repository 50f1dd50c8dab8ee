#include "readers/text/window.h"

struct ranked {
	struct event event;
	size_t rank;
};

void window_deinit(struct window *window)
{
	for (size_t i = 0; i < COUNT_OF(window->blocks); i++) {
		buffer_deinit(&window->blocks[i].text);
		buffer_deinit(&window->blocks[i].spill);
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
	size_t through_older = 0;

	for (size_t i = 0; i < count; i++)
		sorted[i] = (struct ranked){window->events.items[i], i};
	sort_items(sorted, count, sizeof(*sorted), compare_ranked);
	for (size_t i = 0; i < count; i++) {
		window->events.items[i] = sorted[i].event;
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
		memcpy(batch->events, window->events.items + window->taken,
		       batch->count * sizeof(struct event));
	window->taken += batch->count;
}
