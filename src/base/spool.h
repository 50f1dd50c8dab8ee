// Records that are written once and then read back in order, in fixed memory: whatever does not fit
// goes to a temporary file. A spool starts zeroed.
#pragma once

#include "base/buffer.h"

struct spool {
	struct buffer pending; // append records here
	int fd;
	uint64_t file_size, read_at;
	bool has_file, is_drained;
	struct buffer block;
};

enum { SPOOL_BLOCK_BYTES = 256 << 10 };

// Bytes that may be read past the end of a run of records, so that a reader can load whole words.
enum { SPOOL_SLACK = 8 };

void spool_deinit(struct spool *spool);

struct error *spool_spill(struct spool *spool) MUST_USE;

// Call it after each whole record.
MUST_USE static inline struct error *spool_end_record(struct spool *spool)
{
	return UNLIKELY(spool->pending.length >= SPOOL_BLOCK_BYTES) ? spool_spill(spool) : NULL;
}

// Once writing is over: the next run of whole records, valid until the next call; empty at the end.
struct error *spool_next(struct spool *spool, struct str *records) MUST_USE;

// Makes `spool_next` start again.
static inline void spool_rewind(struct spool *spool)
{
	spool->read_at = 0;
	spool->is_drained = false;
}

// Once writing is over: appends every record to `out`.
struct error *spool_drain(struct spool *spool, struct buffer *out) MUST_USE;
