// The text in chunks of whole lines, with the ordinary ones already parsed, by several threads. The
// parser does the rest in order.
#pragma once

#include "base/lines.h"
#include "base/pipeline.h"
#include "readers/text/line_parser.h"

enum { CHUNK_SLOTS = 8 };

struct chunk {
	struct buffer text;
	struct arena records;
	parsed_lines lines;
	bool has_zeros, is_last;
	struct error *failure;
};

struct chunks {
	struct lines lines;
	struct line_parser parsers[PIPELINE_MOST_THREADS + 1];
	struct pipeline pipeline;
	struct chunk slots[CHUNK_SLOTS];
};

// They start zeroed, and must not move afterwards.
void chunks_init(struct chunks *chunks, const struct trace *trace, struct layout layout);
void chunks_deinit(struct chunks *chunks);

// The chunk is the caller's until the next call, and its text and records may be swapped for
// others. `line_number` is that of the line before it, for an error.
struct error *chunks_next(struct chunks *chunks, uint64_t line_number, struct chunk **out) MUST_USE;

// Passes over a chunk, even one that has a `failure`.
struct chunk *chunks_skip(struct chunks *chunks);
