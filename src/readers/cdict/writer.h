// Writes a cdict row by row, in fixed memory. A writer starts zeroed.
#pragma once

#include "base/spool.h"
#include "readers/cdict/row.h"

struct cdict_writer {
	struct spool columns[CDICT_COLUMNS]; // already msgpack
	uint32_t rows;
};

void cdict_writer_deinit(struct cdict_writer *writer);

struct error *cdict_writer_add(struct cdict_writer *writer, const struct cdict_row *row) MUST_USE;

// Appends the whole file to `out`. Call it once.
struct error *cdict_writer_finish(struct cdict_writer *writer, struct buffer *out) MUST_USE;
