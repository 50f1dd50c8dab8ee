#include "readers/perf/stream.h"

enum { STEP_BYTES = 128 << 10 };

void stream_init(struct stream *stream, struct data_section section, bool swap)
{
	*stream = (struct stream){.section = section, .swap = swap, .position = section.offset};
}

void stream_deinit(struct stream *stream)
{
	inflater_destroy(stream->inflater);
	buffer_deinit(&stream->outer);
	buffer_deinit(&stream->inner);
	free(stream->damage);
	*stream = (struct stream){0};
}

static struct error *read_file(struct stream *stream, void *into, size_t count, size_t *got)
{
	struct data_section *section = &stream->section;

	if (section->is_sized)
		count = (size_t)MIN(count, section->offset + section->size - stream->position);
	TRY(input_is_seekable(section->input)
		    ? input_read_at(section->input, stream->position, into, count, got)
		    : input_read(section->input, into, count, got));
	stream->position += *got;
	if (section->is_sized && *got < count && !stream->damage)
		stream->damage = xstrdup("the file shrank while it was read");
	return NULL;
}

void stream_start_unpacking(struct stream *stream, struct str ahead)
{
	stream->inflater = inflater_create(COMPRESSION_ZSTD);
	buffer_str(&stream->outer, ahead);
}

static void drop_front(struct buffer *buf, size_t *at)
{
	if (*at)
		memmove(buf->data, buf->data + *at, buf->length -= *at);
	*at = 0;
}

// Tries to have `count` bytes at `outer_at`.
static struct error *fill_outer(struct stream *stream, size_t count)
{
	size_t got;

	if (stream->outer.length - stream->outer_at >= count)
		return NULL;
	drop_front(&stream->outer, &stream->outer_at);
	TRY(read_file(stream, buffer_reserve(&stream->outer, STEP_BYTES), STEP_BYTES, &got));
	stream->outer.length += got;
	return NULL;
}

// The size of the record at the start of `bytes` if it is whole, and otherwise 0.
static size_t whole_record(struct stream *stream, struct str bytes)
{
	if (bytes.length < RECORD_HEADER_BYTES)
		return 0;

	size_t size = record_header_at((const uint8_t *)bytes.data, stream->swap).size;

	if (size < RECORD_HEADER_BYTES && !stream->damage)
		stream->damage = xstrdup("a record has an impossible size");
	return size >= RECORD_HEADER_BYTES && size <= bytes.length ? size : 0;
}

// All the compressed records are one zstd stream, cut anywhere. Only whole inner records are passed
// on, so that a plain record between two compressed ones never lands inside one.
static struct error *inflate_some(struct stream *stream)
{
	struct buffer *inner = &stream->inner;
	size_t wrote;

	drop_front(inner, &stream->inner_at);

	SCOPED(error)
	struct error *err = inflater_run(stream->inflater, &stream->packed,
					 buffer_reserve(inner, STEP_BYTES), STEP_BYTES, &wrote);

	if (err && inflater_hit_limit(stream->inflater))
		return TAKE(err);
	if (err)
		stream->damage = xstrdup(err->cause);
	inner->length += wrote;
	stream->may_inflate_more = stream->packed.length || wrote == STEP_BYTES;

	struct str rest = buffer_view(inner);

	for (size_t size; (size = whole_record(stream, rest));)
		rest = str_skip(rest, size);
	stream->inner_whole = inner->length - rest.length;
	return NULL;
}

// Sets `*at_end` if the file has no further whole record.
static struct error *next_outer_record(struct stream *stream, bool *at_end)
{
	TRY(fill_outer(stream, LARGEST_RECORD_BYTES));

	struct str rest = str_skip(buffer_view(&stream->outer), stream->outer_at);
	const uint8_t *record = (const uint8_t *)rest.data;
	size_t size = whole_record(stream, rest);

	if ((*at_end = !size)) {
		if (!stream->damage && rest.length)
			stream->damage = xstrdup("it ends inside a record");
		if (!stream->damage && stream->inner.length > stream->inner_at)
			stream->damage = xstrdup("it ends inside a record; perf record -z can fail "
						 "to write the end of its last buffer");
		return NULL;
	}

	uint32_t type = record_header_at(record, stream->swap).type;
	struct cursor body = record_body(record, stream->swap);

	if (type != RECORD_COMPRESSED && type != RECORD_COMPRESSED2) {
		stream->verbatim =
			size + MIN(record_trailing_bytes(record, stream->swap), INT64_MAX);
		return NULL;
	}
	// The second kind gives the size of its data, since it is padded.
	stream->packed = cursor_str(&body, type == RECORD_COMPRESSED ? cursor_left(&body)
								     : cursor_u64(&body));
	stream->may_inflate_more = true;
	stream->outer_at += size;
	return NULL;
}

static size_t hand_over(const struct buffer *from, size_t *at, uint64_t most, uint8_t *into,
			size_t room)
{
	size_t count = (size_t)MIN(MIN(most, from->length - *at), room);

	memcpy(into, from->data + *at, count);
	*at += count;
	return count;
}

struct error *stream_read(struct stream *stream, uint8_t *into, size_t count, size_t *got)
{
	if (!stream->inflater)
		return read_file(stream, into, count, got);

	bool at_end = false;

	for (*got = 0; *got < count && !at_end;) {
		size_t step = 0;

		if (stream->inner_whole) {
			step = hand_over(&stream->inner, &stream->inner_at, stream->inner_whole,
					 into + *got, count - *got);
			stream->inner_whole -= step;
		} else if (stream->damage) {
			at_end = true;
		} else if (stream->may_inflate_more) {
			TRY(inflate_some(stream));
		} else if (stream->verbatim) {
			TRY(fill_outer(stream, 1));
			step = hand_over(&stream->outer, &stream->outer_at, stream->verbatim,
					 into + *got, count - *got);
			stream->verbatim -= step;
			at_end = !step;
		} else {
			TRY(next_outer_record(stream, &at_end));
		}
		*got += step;
	}
	return NULL;
}
