// The part of a stream file that is in memory. A window is only a cache: it can be dropped at any
// time, so a trace of any number of files needs few descriptors and little memory.
#pragma once

#include "trace/sorter.h"

struct ctf_block {
	void *bytes;
	size_t size;
};

// Shared by the windows of one trace. Starts zeroed, but for `window_bytes`.
struct ctf_pool {
	size_t window_bytes; // what a window grows to as it is used
	size_t open_files, held_bytes;
	double read_bytes, file_bytes; // for the progress
};

struct ctf_window {
	uint8_t *bytes; // followed by CTF_SLACK more
	uint64_t offset; // in the file
	size_t length, capacity;
	bool is_lent; // an event points into it
	ARRAY(struct ctf_block) left_behind; // earlier bytes that were lent

	struct ctf_pool *pool;
	const char *path;
	uint64_t file_size; // as it was first seen, or less if the file has shrunk
	size_t next_read;
	struct input *input; // if it is kept open
};

// The window must be released or zeroed.
struct error *ctf_window_open(struct ctf_window *window, struct ctf_pool *pool, const char *path)
	MUST_USE;

// Gives up the memory and the descriptor, until the next load.
void ctf_window_release(struct ctf_window *window);

// The events that point into what was left behind are all delivered.
void ctf_window_retire_left_behind(struct ctf_window *window, struct sorter *sorter);
void ctf_window_deinit(struct ctf_window *window);

// Moves to `offset`, with at least `least` bytes unless the file ends first.
struct error *ctf_window_load(struct ctf_window *window, uint64_t offset, size_t least) MUST_USE;

// How many bytes it holds from `offset` on.
static inline size_t ctf_window_left(const struct ctf_window *window, uint64_t offset)
{
	uint64_t skipped = offset - window->offset;

	return skipped < window->length ? window->length - (size_t)skipped : 0;
}
