#include "sql/stream.h"

#include <pthread.h>

#include "base/intern.h"

enum { BATCH_ROWS = 2048, BATCH_BYTES = 1 << 20 };

// Each row is followed by one more cell, which says how many times it occurs.
struct rows {
	ARRAY(union cell) cells;
	struct arena arena;
	size_t bytes;
};

struct stream {
	struct scan scan; // first, so that its sink leads back here
	struct job job;
	struct result result;
	struct error *failure;
	size_t width;
	pthread_t thread;

	// The scan's thread.
	struct rows filling;
	bool is_abandoned;
	struct ordering ordering;
	struct intern distinct;
	struct table *tally; // a row for each of those
	struct buffer key;

	// SQLite's.
	_Alignas(64) struct rows reading;
	size_t read_cells;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct rows waiting;
	bool has_waiting, has_ended, must_stop;
};

static void rows_deinit(struct rows *rows)
{
	free(rows->cells.items);
	arena_deinit(&rows->arena);
}

static void exchange(struct rows *a, struct rows *b)
{
	struct rows was = *a;

	*a = *b;
	*b = was;
}

static void hand_over(struct stream *self)
{
	pthread_mutex_lock(&self->lock);
	while (self->has_waiting && !self->must_stop)
		pthread_cond_wait(&self->changed, &self->lock);
	exchange(&self->filling, &self->waiting);
	self->has_waiting = true;
	self->is_abandoned = self->must_stop;
	pthread_cond_broadcast(&self->changed);
	pthread_mutex_unlock(&self->lock);
	self->filling.cells.count = self->filling.bytes = 0;
	arena_reset(&self->filling.arena);
}

static bool is_text(const struct stream *self, size_t index)
{
	return column_is_text(&self->scan.source->spec->columns[index]);
}

static bool add_row(struct stream *self, const union cell *row, int64_t times)
{
	struct rows *rows = &self->filling;

	ARRAY_RESERVE(rows->cells, rows->cells.count + self->width + 1);

	union cell *copy = rows->cells.items + rows->cells.count;

	for (column_set left = self->scan.columns; left; left &= left - 1) {
		size_t i = (size_t)__builtin_ctzll(left);

		copy[i] = is_text(self, i) ? CELL_TEXT(arena_copy(&rows->arena, row[i].text))
					   : CELL_INT(row[i].number);
		rows->bytes += is_text(self, i) ? row[i].text.length : 0;
	}
	copy[self->width].number = times;
	rows->cells.count += self->width + 1;
	if (rows->cells.count >= BATCH_ROWS * self->width || rows->bytes >= BATCH_BYTES)
		hand_over(self);
	return !self->is_abandoned;
}

static bool put_row(struct row_sink *sink, UNUSED const struct table *table, const union cell *row)
{
	return add_row((struct stream *)sink, row, 1);
}

static void add_to_tally(struct stream *self, const union cell *row)
{
	union cell cells[MOST_COLUMNS + 1];

	for (size_t i = 0; i < self->width; i++)
		cells[i] = self->scan.columns >> i & 1 ? row[i]
						       : cell_null(&self->tally->spec.columns[i]);
	cells[self->width] = CELL_INT(0);
	table_add_row(self->tally, cells, self->width + 1);
}

// SQLite would sort every row to group them, which takes several times as long as reading them.
static bool count_row(struct row_sink *sink, UNUSED const struct table *table,
		      const union cell *row)
{
	struct stream *self = (struct stream *)sink;

	self->key.length = 0;
	for (column_set left = self->scan.columns; left; left &= left - 1) {
		size_t i = (size_t)__builtin_ctzll(left);
		int64_t number = !is_text(self, i)  ? row[i].number
				 : row[i].text.data ? (int64_t)row[i].text.length
						    : UNKNOWN;

		buffer_write(&self->key, &number, sizeof(number));
		if (is_text(self, i) && row[i].text.data)
			buffer_str(&self->key, row[i].text);
	}

	uint32_t id = intern_id(&self->distinct, buffer_view(&self->key));

	if (UNLIKELY(id == self->tally->row_count))
		add_to_tally(self, row);
	table_row(self->tally, id)[self->width].number++;
	return true;
}

static struct table *tally_create(const struct table_spec *of)
{
	struct column columns[MOST_COLUMNS + 1];

	memcpy(columns, of->columns, of->column_count * sizeof(*columns));
	columns[of->column_count] = (struct column){"times", COL_COUNT};
	return table_create(&(struct table_spec){"tally", .columns = columns,
						 .column_count = of->column_count + 1});
}

static int compare_rows(const void *left, const void *right, void *stream)
{
	const struct stream *self = stream;

	for (size_t i = 0; i < self->ordering.count; i++) {
		size_t at = self->ordering.keys[i].column;
		const struct column *column = &self->tally->spec.columns[at];
		union cell a = ((const union cell *)left)[at], b = ((const union cell *)right)[at];
		int order = cell_is_null(column, b) - cell_is_null(column, a);

		if (!order && !cell_is_null(column, a))
			order = is_text(self, at) ? str_compare(a.text, b.text)
						  : COMPARE(a.number, b.number);
		if (order)
			return self->ordering.keys[i].is_falling ? -order : order;
	}
	return 0;
}

static void give_tally(struct stream *self)
{
	if (self->tally->row_count)
		qsort_r(self->tally->cells.items, self->tally->row_count,
			(self->width + 1) * sizeof(union cell), compare_rows, self);
	for (size_t i = 0; i < self->tally->row_count; i++) {
		const union cell *row = table_row(self->tally, i);

		if (!add_row(self, row, row[self->width].number))
			break;
	}
}

static void *run_scan(void *stream)
{
	struct stream *self = stream;

	self->failure = self->scan.source->read(self->job, &self->scan, &self->result);
	if (self->tally && !self->failure)
		give_tally(self);
	if (self->filling.cells.count && !self->failure)
		hand_over(self);
	pthread_mutex_lock(&self->lock);
	self->has_ended = true;
	pthread_cond_broadcast(&self->changed);
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

static void stream_destroy(struct stream *self)
{
	rows_deinit(&self->filling);
	rows_deinit(&self->waiting);
	rows_deinit(&self->reading);
	intern_deinit(&self->distinct);
	table_destroy(self->tally);
	buffer_deinit(&self->key);
	scan_deinit(&self->scan);
	result_deinit(&self->result);
	error_destroy(self->failure);
	free(self);
}

struct error *stream_create(struct job job, struct scan *scan, const struct ordering *ordering,
			    struct stream **out)
{
	struct stream *self = aligned_alloc(_Alignof(struct stream), sizeof(*self));

	if (!self)
		out_of_memory();
	*self = (struct stream){*scan,
				job,
				.width = scan->source->spec->column_count,
				.ordering = *ordering,
				.tally = ordering->count ? tally_create(scan->source->spec) : NULL,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.changed = PTHREAD_COND_INITIALIZER};
	self->scan.sink.put = self->tally ? count_row : put_row;

	int failure = pthread_create(&self->thread, NULL, run_scan, self);

	if (failure) {
		stream_destroy(self);
		return error_system(failure, NULL, "start a thread");
	}
	*out = self;
	return NULL;
}

void stream_end(struct stream *stream, struct result *result)
{
	pthread_mutex_lock(&stream->lock);
	stream->must_stop = true;
	pthread_cond_broadcast(&stream->changed);
	pthread_mutex_unlock(&stream->lock);
	pthread_join(stream->thread, NULL);
	// How far an abandoned scan came is a matter of timing, and so is what it found.
	if (!stream->is_abandoned)
		ARRAY_EACH(warning, stream->result.warnings)
			result_add_warning(result, arena_copy(&result->arena, *warning));
	stream_destroy(stream);
}

static bool take_rows(struct stream *self)
{
	pthread_mutex_lock(&self->lock);
	while (!self->has_waiting && !self->has_ended)
		pthread_cond_wait(&self->changed, &self->lock);

	bool has_rows = self->has_waiting;

	if (has_rows) {
		exchange(&self->reading, &self->waiting);
		self->read_cells = 0;
	}
	self->has_waiting = false;
	pthread_cond_broadcast(&self->changed);
	pthread_mutex_unlock(&self->lock);
	return has_rows;
}

struct error *stream_next(struct stream *stream, const union cell **row, int64_t *times)
{
	size_t width = stream->width;

	*row = NULL;
	if (stream->read_cells == stream->reading.cells.count && !take_rows(stream))
		return TAKE(stream->failure);
	*row = stream->reading.cells.items + stream->read_cells;
	*times = (*row)[width].number;
	stream->read_cells += width + 1;
	return NULL;
}
