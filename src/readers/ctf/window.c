#include "readers/ctf/window.h"

#include "readers/ctf/decoder.h"

// Other files are opened again for each load. Many traces may be read at once, by threads.
enum { MAX_OPEN_FILES = 16, FIRST_READ_BYTES = 1024, MAX_HELD_BYTES = 256 << 20 };

// With this, no position in bits, nor a small multiple of one, overflows.
#define MAX_FILE_BYTES (UINT64_C(1) << 52)

static void free_bytes(struct ctf_window *window)
{
	if (window->bytes)
		window->pool->held_bytes -= window->capacity;
	free(window->bytes);
}

static void drop_bytes(struct ctf_window *window)
{
	if (window->is_lent && window->bytes)
		ARRAY_PUSH(window->left_behind,
			   (struct ctf_block){window->bytes, window->capacity});
	else
		free_bytes(window);
	window->bytes = NULL;
	window->length = window->capacity = 0;
	window->is_lent = false;
}

static struct error *open_file(struct ctf_window *window)
{
	if (window->input)
		return NULL;
	TRY(input_open_regular(window->path, false, &window->input));
	window->pool->open_files++;
	return NULL;
}

static void close_file(struct ctf_window *window)
{
	if (window->input)
		window->pool->open_files--;
	input_destroy(TAKE(window->input));
}

struct error *ctf_window_open(struct ctf_window *window, struct ctf_pool *pool, const char *path)
{
	window->pool = pool;
	window->path = path;
	window->next_read = FIRST_READ_BYTES;
	TRY(open_file(window));
	window->file_size = MIN(input_size(window->input), MAX_FILE_BYTES);
	return NULL;
}

void ctf_window_release(struct ctf_window *window)
{
	drop_bytes(window);
	close_file(window);
}

void ctf_window_retire_left_behind(struct ctf_window *window, struct sorter *sorter)
{
	ARRAY_EACH(block, window->left_behind) {
		window->pool->held_bytes -= block->size;
		sorter_retire(sorter, block->bytes, block->size);
	}
	window->left_behind.count = 0;
}

void ctf_window_deinit(struct ctf_window *window)
{
	ctf_window_release(window);
	ARRAY_EACH(block, window->left_behind)
		free(block->bytes);
	free(window->left_behind.items);
}

struct error *ctf_window_load(struct ctf_window *window, uint64_t offset, size_t least)
{
	uint64_t left = window->file_size - MIN(offset, window->file_size);
	size_t wanted = (size_t)MIN(MAX(least, window->next_read), left);

	TRY(open_file(window));
	if (window->is_lent || wanted > window->capacity || !window->bytes) {
		drop_bytes(window);
		if (window->pool->held_bytes + wanted > MAX_HELD_BYTES)
			return error_create(ERR_BAD_DATA,
					    "its streams' next events are over %d MB together, "
					    "which is the limit",
					    MAX_HELD_BYTES >> 20);
		window->pool->held_bytes += wanted;
		window->bytes = xrealloc(NULL, wanted + CTF_SLACK, 1);
		window->capacity = wanted;
	}
	window->offset = offset;
	window->length = 0;
	TRY(input_read_at(window->input, offset, window->bytes, wanted, &window->length));
	memset(window->bytes + window->length, 0, CTF_SLACK);
	window->pool->read_bytes += (double)window->length;
	if (window->length < wanted)
		window->file_size = offset + window->length;
	window->next_read = MIN(window->next_read * 4, window->pool->window_bytes);
	if (window->pool->open_files > MAX_OPEN_FILES)
		close_file(window);
	return NULL;
}
