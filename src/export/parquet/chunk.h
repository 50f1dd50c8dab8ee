// One column of the row group that is being written: its cells become compressed pages, which wait
// here until the group ends.
#pragma once

#include <zstd.h>

#include "base/intern.h"
#include "export/parquet/thrift.h"
#include "table/table.h"

enum { PAGE_ROWS = 8192, RECENT_VALUES = 512 };

// What the chunks of a file share. It starts zeroed.
struct page_compressor {
	ZSTD_CCtx *zstd;
	struct buffer body, packed;
};

void page_compressor_deinit(struct page_compressor *compressor);

struct chunk {
	const struct column *column;
	const struct storage *storage;

	// The present page.
	uint64_t levels[PAGE_ROWS]; // for each row, 1 unless it is null
	uint64_t numbers[PAGE_ROWS]; // for each of those: its bits, or its place in the dictionary
	size_t rows, values;
	struct buffer texts; // in place of `numbers`, in a column of JSON

	// The row group so far.
	struct intern dictionary;
	uint32_t recent[RECENT_VALUES]; // places in it, by a hash that is cheap and may collide
	struct buffer pages;
	int64_t total_rows, total_values, unpacked_bytes;
	int64_t least, most; // of a column of numbers, in an order that suits reals too
};

// `chunk` is zeroed, and borrows the column.
void chunk_init(struct chunk *chunk, const struct column *column);
void chunk_deinit(struct chunk *chunk);

// Returns how many bytes of text it had to keep. A page takes at most PAGE_ROWS cells.
size_t chunk_add(struct chunk *chunk, union cell cell);

void chunk_end_page(struct chunk *chunk, struct page_compressor *compressor);

struct chunk_size {
	int64_t packed, unpacked;
};

// Writes the ended pages to `file`, where they start at `offset`, and their ColumnChunk to
// `footer`. The chunk is then ready for the next row group.
struct chunk_size chunk_write(struct chunk *chunk, struct page_compressor *compressor,
			      struct buffer *file, int64_t offset, struct buffer *footer);

// Writes the column's SchemaElement.
void chunk_write_schema(const struct chunk *chunk, struct buffer *footer);
