#include "export/parquet/row_queue.h"

enum { BATCH_CELLS = 96 << 10, BATCH_TEXT_BYTES = 2 << 20 };

void row_queue_init(struct row_queue *queue, struct parquet_writer *writer,
		    const struct column *columns, size_t count, const struct buffer *file)
{
	*queue = (struct row_queue){writer,
				    file,
				    columns,
				    count,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .changed = PTHREAD_COND_INITIALIZER};
}

static void stop_thread(struct row_queue *queue)
{
	if (!queue->has_thread)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->stopping = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
	thread_join(&queue->thread);
	queue->has_thread = false;
}

void row_queue_deinit(struct row_queue *queue)
{
	stop_thread(queue);
	free(queue->filling.cells.items);
	free(queue->draining.cells.items);
	buffer_deinit(&queue->filling.texts);
	buffer_deinit(&queue->draining.texts);
}

static void drain(const struct row_queue *queue, struct row_batch *batch)
{
	const char *text = buffer_view(&batch->texts).data;
	size_t count = queue->column_count;
	const struct column *columns = queue->columns;
	struct parquet_writer *writer = queue->writer;

	for (size_t at = 0, end = batch->cells.count; at < end; at += count) {
		union cell *row = batch->cells.items + at;

		for (size_t i = 0; i < count; i++) {
			if (column_is_text(&columns[i]) && row[i].text.data) {
				row[i].text.data = text;
				text += row[i].text.length;
			}
		}
		parquet_writer_add(writer, row);
	}
	batch->cells.count = batch->texts.length = 0;
}

static void work(void *state)
{
	struct row_queue *queue = state;

	pthread_mutex_lock(&queue->lock);
	while (queue->is_busy || !queue->stopping) {
		if (!queue->is_busy) {
			pthread_cond_wait(&queue->changed, &queue->lock);
			continue;
		}
		pthread_mutex_unlock(&queue->lock);
		drain(queue, &queue->draining);
		pthread_mutex_lock(&queue->lock);
		queue->is_busy = false;
		pthread_cond_signal(&queue->changed);
	}
	pthread_mutex_unlock(&queue->lock);
}

static void hand_over(struct row_queue *queue)
{
	struct row_batch full = queue->filling;

	queue->has_thread = queue->has_thread || thread_start(&queue->thread, work, queue);
	if (!queue->has_thread) {
		drain(queue, &queue->filling);
		queue->has_failed = queue->file->failure;
		return;
	}
	pthread_mutex_lock(&queue->lock);
	while (queue->is_busy)
		pthread_cond_wait(&queue->changed, &queue->lock);
	queue->has_failed = queue->file->failure;
	queue->filling = queue->draining;
	queue->draining = full;
	queue->is_busy = true;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->lock);
}

bool row_queue_add(struct row_queue *queue, const union cell *row)
{
	struct row_batch *batch = &queue->filling;

	for (size_t i = 0; i < queue->column_count; i++) {
		ARRAY_PUSH(batch->cells, row[i]);
		if (column_is_text(&queue->columns[i]) && row[i].text.data)
			buffer_str(&batch->texts, row[i].text);
	}
	if (UNLIKELY(batch->cells.count >= BATCH_CELLS || batch->texts.length >= BATCH_TEXT_BYTES))
		hand_over(queue);
	return !queue->has_failed;
}

void row_queue_finish(struct row_queue *queue)
{
	stop_thread(queue);
	drain(queue, &queue->filling);
}
