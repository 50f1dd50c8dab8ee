// Streaming decompression, with a limit on how far input may expand.
#pragma once

#include "base/error.h"
#include "base/str.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB, // also gzip
	COMPRESSION_ZSTD,
};

// gzip or zstd, by the first bytes of a file. A bare zlib stream has no magic to speak of.
enum compression compression_detect(struct str head);

// An error if so much output of so little input is past the limit.
struct error *expansion_check(uint64_t packed_bytes, uint64_t unpacked_bytes) MUST_USE;

struct inflater;

struct inflater *inflater_create(enum compression kind);
void inflater_destroy(struct inflater *inflater);
DEFINE_SCOPED(inflater)

// Gives up the present stream, after damage. What counts towards the limit stays.
void inflater_restart(struct inflater *inflater);

// Takes bytes off `*packed`, and writes up to `room` bytes. `*wrote` is set on failure too. Output
// can remain when the input is used up, so call until a call neither takes nor writes anything.
// Streams that follow one another are read as one.
struct error *inflater_run(struct inflater *inflater, struct str *packed, void *into, size_t room,
			   size_t *wrote) MUST_USE;

// Whether the input so far ended where a stream does.
bool inflater_is_complete(const struct inflater *inflater);

// Whether the last failure was a limit, on expansion or on the window, and not damage.
bool inflater_hit_limit(const struct inflater *inflater);
