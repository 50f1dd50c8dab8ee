// Holds events back for one chunk of text, to put them in time order and to let a stack run on into
// the next chunk. A window starts zeroed.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "trace/event.h"

// A chunk of lines, and what its events point to.
struct block {
	struct buffer text;
	struct buffer spill; // the last event's stack, if that ends in a later chunk
	struct arena records; // that came with the text
	struct arena arena;
};

struct window {
	struct block blocks[2];
	unsigned filling; // the newer block
	ARRAY(struct event) events;
	size_t taken, ready; // `events` up to here are delivered, and may be
	size_t older; // how many of `events` belong to the older block
	int64_t latest_ns; // of all events
	int64_t released_ns; // of the last event that became ready
	bool is_shuffled;
	int64_t repeats,
		repeat_ns; // events that sorting found twice, and made EV_OTHER; the time of one
};

void window_deinit(struct window *window);

static inline struct block *window_block(struct window *window)
{
	return &window->blocks[window->filling];
}

// A new event in the newer block, for the caller to fill in but for its time.
static inline struct event *window_add(struct window *window, int64_t time_ns)
{
	ARRAY_RESERVE(window->events, window->events.count + 1);

	struct event *ev = &window->events.items[window->events.count++];

	ev->time_ns = time_ns;
	if (LIKELY(time_ns >= window->latest_ns))
		window->latest_ns = time_ns;
	else
		window->is_shuffled = true;
	return ev;
}

// The event that was added last, unless a release without `is_open` has sorted it away.
static inline const struct event *window_last(const struct window *window)
{
	return &window->events.items[window->events.count - 1];
}

// Removes a recent event by its time, and gives the sideband that came with it another.
void window_take_back(struct window *window, int64_t time_ns, int64_t other_ns);

// Forgets the delivered events, which must be all that were ready, and empties a block to fill.
void window_advance(struct window *window);

// Makes the older block's events ready, with any newer ones that come before them. `is_open` holds
// back the last event, which may still get frames.
void window_release(struct window *window, bool is_open);
void window_release_all(struct window *window);

// Points the empty batch at ready events.
void window_take(struct window *window, struct batch *batch);
