// Bytes out of a trace.dat, compressed or not.
#include "base/limits.h"
#include "readers/tracedat/file.h"
#include "readers/tracepoint/tracepoint.h"

static void add_slack(struct buffer *buf)
{
	memset(buffer_reserve(buf, PAYLOAD_SLACK), 0, PAYLOAD_SLACK);
}

static struct error *too_large(uint64_t offset)
{
	return error_remedy(error_at(offset,
				     "a part of the file claims more than the limit of %d MB",
				     LIMIT_METADATA_BYTES >> 20),
			    "The file is damaged; copy it again.");
}

struct error *dat_read(const struct dat_file *file, uint64_t offset, uint64_t count,
		       struct buffer *into)
{
	const struct input *input = file->trace->input;
	uint64_t left = input_size(input) - MIN(offset, input_size(input));

	count = MIN(count, left);
	if (count > LIMIT_METADATA_BYTES)
		return too_large(offset);
	into->length = 0;
	TRY(input_read_at(input, offset, buffer_reserve(into, (size_t)count + PAYLOAD_SLACK),
			  (size_t)count, &into->length));
	add_slack(into);
	return NULL;
}

struct error *dat_read_uint(const struct dat_file *file, uint64_t *offset, size_t size,
			    uint64_t *out)
{
	uint8_t bytes[sizeof(uint64_t)];
	size_t got;

	TRY(input_read_at(file->trace->input, *offset, bytes, size, &got));
	if (got < size)
		return error_at(input_size(file->trace->input),
				"the file ends before its description is complete");
	*offset += size;
	*out = load_uint(bytes, size, file->swap);
	return NULL;
}

// False if the data is damaged, or is not `size` bytes when unpacked.
static bool unpack(struct dat_file *file, size_t size, struct buffer *into)
{
	struct str packed = buffer_view(&file->packed);
	char *room = buffer_reserve(into, size + PAYLOAD_SLACK);

	if (!file->inflater)
		file->inflater = inflater_create(file->compression);

	// The spare byte lets the library reach the end of the stream, and shows one that is too
	// long.
	SCOPED(error)
	struct error *err = inflater_run(file->inflater, &packed, room, size + 1, &into->length);

	if (!err && inflater_is_complete(file->inflater) && into->length == size)
		return true;
	inflater_destroy(TAKE(file->inflater));
	into->length = err ? 0 : MIN(into->length, size);
	return false;
}

struct error *dat_read_chunk(struct dat_file *file, uint64_t *offset, struct buffer *into,
			     enum chunk_state *state)
{
	TRY(dat_read(file, *offset, 8, into));

	struct cursor cur = cursor_over(into->data, into->length, file->swap);
	uint32_t packed_size = cursor_u32(&cur), size = cursor_u32(&cur);
	uint64_t start = *offset + 8;

	into->length = 0;
	*offset = start + packed_size;
	*state = *offset > input_size(file->trace->input) ? CHUNK_CUT : CHUNK_DAMAGED;
	if (cursor_overran(&cur) || !file->compression ||
	    MAX(size, packed_size) > LIMIT_METADATA_BYTES)
		return NULL;
	TRY(dat_read(file, start, packed_size, &file->packed));

	// The inflater has this limit too, but forgets its totals whenever damage replaces it.
	file->packed_bytes += file->packed.length;
	file->unpacked_bytes += size;
	if (file->unpacked_bytes > LIMIT_COMPRESSION_ALLOWANCE &&
	    file->unpacked_bytes / LIMIT_COMPRESSION_RATIO > file->packed_bytes)
		return error_remedy(error_at(start, "it unpacks to over %d times its size",
					     LIMIT_COMPRESSION_RATIO),
				    "If you trust it, run trace-cmd convert --compression none.");
	if (unpack(file, size, into))
		*state = CHUNK_WHOLE;
	else if (*state == CHUNK_DAMAGED)
		into->length = 0;
	add_slack(into);
	return NULL;
}
