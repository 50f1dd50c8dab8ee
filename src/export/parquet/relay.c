#include "export/parquet/relay.h"

enum { BATCH_CELLS = 96 << 10, BATCH_TEXT_BYTES = 2 << 20 };

void relay_init(struct relay *relay, struct parquet_writer *writer, const struct column *columns,
		size_t count, const struct buffer *file)
{
	*relay = (struct relay){writer,
				file,
				columns,
				count,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.changed = PTHREAD_COND_INITIALIZER};
}

static void stop_thread(struct relay *relay)
{
	if (!relay->has_thread)
		return;
	pthread_mutex_lock(&relay->lock);
	relay->stopping = true;
	pthread_cond_signal(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
	pthread_join(relay->thread, NULL);
	relay->has_thread = false;
}

void relay_deinit(struct relay *relay)
{
	stop_thread(relay);
	free(relay->filling.cells.items);
	free(relay->draining.cells.items);
	buffer_deinit(&relay->filling.texts);
	buffer_deinit(&relay->draining.texts);
}

static void drain(const struct relay *relay, struct row_batch *batch)
{
	const char *text = buffer_view(&batch->texts).data;
	size_t count = relay->column_count;
	const struct column *columns = relay->columns;
	struct parquet_writer *writer = relay->writer;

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

static void *work(void *state)
{
	struct relay *relay = state;

	pthread_mutex_lock(&relay->lock);
	while (relay->is_busy || !relay->stopping) {
		if (!relay->is_busy) {
			pthread_cond_wait(&relay->changed, &relay->lock);
			continue;
		}
		pthread_mutex_unlock(&relay->lock);
		drain(relay, &relay->draining);
		pthread_mutex_lock(&relay->lock);
		relay->is_busy = false;
		pthread_cond_signal(&relay->changed);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

static void hand_over(struct relay *relay)
{
	struct row_batch full = relay->filling;

	relay->has_thread = relay->has_thread || !pthread_create(&relay->thread, NULL, work, relay);
	if (!relay->has_thread) {
		drain(relay, &relay->filling);
		relay->has_failed = relay->file->failure;
		return;
	}
	pthread_mutex_lock(&relay->lock);
	while (relay->is_busy)
		pthread_cond_wait(&relay->changed, &relay->lock);
	relay->has_failed = relay->file->failure;
	relay->filling = relay->draining;
	relay->draining = full;
	relay->is_busy = true;
	pthread_cond_signal(&relay->changed);
	pthread_mutex_unlock(&relay->lock);
}

bool relay_add(struct relay *relay, const union cell *row)
{
	struct row_batch *batch = &relay->filling;

	for (size_t i = 0; i < relay->column_count; i++) {
		ARRAY_PUSH(batch->cells, row[i]);
		if (column_is_text(&relay->columns[i]) && row[i].text.data)
			buffer_str(&batch->texts, row[i].text);
	}
	if (UNLIKELY(batch->cells.count >= BATCH_CELLS || batch->texts.length >= BATCH_TEXT_BYTES))
		hand_over(relay);
	return !relay->has_failed;
}

void relay_finish(struct relay *relay)
{
	stop_thread(relay);
	drain(relay, &relay->filling);
}
