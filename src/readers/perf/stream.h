// The bytes of one stretch of records, in order. Once told that a compressed record has come, it
// replaces those records by the ones packed inside them.
#pragma once

#include "base/inflate.h"
#include "readers/perf/header.h"

struct stream {
	struct data_section section;
	bool swap;
	uint64_t position; // in the input
	char *damage; // why it ended early, or NULL

	struct inflater *inflater; // NULL until unpacking starts
	struct buffer outer, inner; // records of the file; records unpacked
	size_t outer_at, inner_at, inner_whole;
	struct str packed; // in `outer`
	uint64_t verbatim; // bytes at `outer_at` that are passed on as they are
	bool may_inflate_more;
};

void stream_init(struct stream *stream, struct data_section section, bool swap);
void stream_deinit(struct stream *stream);

// Fewer than `count` bytes means the end.
struct error *stream_read(struct stream *stream, uint8_t *into, size_t count, size_t *got) MUST_USE;

// `ahead` is what the caller has already read, from the first compressed record on.
void stream_start_unpacking(struct stream *stream, struct str ahead);

// Whether what it delivers can be read again from the input, at the same offsets.
static inline bool stream_is_in_place(const struct stream *stream)
{
	return !stream->inflater && input_is_seekable(stream->section.input);
}
