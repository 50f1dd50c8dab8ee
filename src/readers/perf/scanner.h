// Cuts the records of a recording into indexed blocks, in file order.
#pragma once

#include "base/mapping.h"
#include "readers/perf/block.h"
#include "readers/perf/stream.h"

struct scanner {
	struct index_scratch scratch;
	ARRAY(struct data_section) sections; // the files of a --threads folder follow the first
	size_t next_section;
	struct stream stream;
	bool stream_is_open;

	struct file_mapping mapping; // of a large recording in one file
	uint64_t pinned_at; // keeps the chunk that is being scanned; 0 for none

	struct buffer ahead; // read, but in no block yet
	uint64_t ahead_offset;
	struct clock clock;
	uint64_t sequence;
};

// Starts zeroed but for `scratch.attrs` and `sections`, whose inputs it borrows.
void scanner_deinit(struct scanner *scanner);

// The next block, which may be empty, or NULL at the end. It takes over `pages` in any case.
struct error *scanner_next(struct scanner *scanner, struct pages *pages, struct block **out)
	MUST_USE;

// From 0 to 1; negative for a pipe.
double scanner_progress(const struct scanner *scanner);
