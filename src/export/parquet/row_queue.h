// Passes rows to a Parquet writer on a second thread, which encodes and compresses them while the
// next are made. The thread starts with the first full batch; the file is the same without it.
#pragma once

#include "base/threads.h"
#include "export/parquet/writer.h"

struct row_batch {
	ARRAY(union cell) cells;
	struct buffer texts; // what the cells point to, in order
};

struct row_queue {
	struct parquet_writer *writer;
	const struct buffer *file;
	const struct column *columns;
	size_t column_count;
	struct row_batch filling;
	bool has_thread, has_failed;
	struct thread thread;

	pthread_mutex_t lock; // guards the two flags
	pthread_cond_t changed;
	bool is_busy; // the thread has `draining`, the writer and the file
	bool stopping;
	struct row_batch draining;
};

// Borrows the writer, and the columns and the file that it was created with.
void row_queue_init(struct row_queue *queue, struct parquet_writer *writer,
		    const struct column *columns, size_t count, const struct buffer *file);

// Accepts a zeroed queue too.
void row_queue_deinit(struct row_queue *queue);

// Copies the row. False once the file is known to have failed.
bool row_queue_add(struct row_queue *queue, const union cell *row);

// Returns once the writer has every row, and the thread has ended.
void row_queue_finish(struct row_queue *queue);
