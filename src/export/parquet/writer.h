// Writes the rows of one table as a Parquet file, holding no more than a row group.
#pragma once

#include "table/table.h"

// It rises when a column is renamed or dropped, or changes its type or its meaning.
#define PARQUET_SCHEMA_VERSION "2"

struct parquet_writer;

// Borrows the columns and the file, in which a failure to write is kept.
struct parquet_writer *parquet_writer_create(const struct column *columns, size_t count,
					     struct buffer *file);
void parquet_writer_destroy(struct parquet_writer *writer);
DEFINE_SCOPED(parquet_writer)

// One cell for each column.
void parquet_writer_add(struct parquet_writer *writer, const union cell *row);

// Ends the file, and returns how many rows it has.
int64_t parquet_writer_finish(struct parquet_writer *writer);

// Whether `path` is a regular file that such a writer made.
bool parquet_file_is_ours(const char *path);
