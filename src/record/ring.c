#include "record/ring.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/limits.h"
#include "base/number.h"

enum { PIPE_HEADER_BYTES = 16, READ_BYTES = 256 << 10, CHUNK_BYTES = 256 << 10 };

// Whole records, as they came.
struct ring_chunk {
	int64_t oldest_ns, newest_ns;
	size_t size;
	uint8_t bytes[CHUNK_BYTES];
};

void ring_deinit(struct ring *self)
{
	ARRAY_EACH(record, self->attr_records)
		buffer_deinit(record);
	ARRAY_EACH(chunk, self->chunks)
		free(*chunk);
	free(self->attr_records.items);
	free(self->chunks.items);
	buffer_deinit(&self->unread);
	buffer_deinit(&self->preamble);
	attr_set_deinit(&self->attrs);
	perf_file_deinit(&self->frame);
	sideband_state_deinit(&self->sideband);
}

// Of a kernel's record; 0 for one that perf has made up.
static int64_t time_of(const struct ring *self, const uint8_t *record, struct record_header header)
{
	bool is_sample = header.type == RECORD_SAMPLE;
	const struct attr *attr = is_sample
					  ? attr_of_sample(&self->attrs, record, header.size, false)
					  : attr_of_record(&self->attrs, record, header, false);
	size_t at = !attr ? 0 : is_sample ? attr->sample.time : attr->trailer.time;

	if (!at || at + 8 > header.size)
		return 0;
	return (int64_t)load_u64(record + (is_sample ? at : header.size - at), false);
}

static void drop_chunks(struct ring *self, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		self->start_ns = MAX(self->start_ns, self->chunks.items[i]->newest_ns);
		free(self->chunks.items[i]);
	}
	self->chunks.count -= count;
	if (count)
		memmove(self->chunks.items, self->chunks.items + count,
			self->chunks.count * sizeof(struct ring_chunk *));
}

void ring_forget(struct ring *self, int64_t time_ns)
{
	size_t count = 0;

	while (count < self->chunks.count && self->chunks.items[count]->newest_ns <= time_ns)
		count++;
	drop_chunks(self, count);
	self->start_ns = MAX(self->start_ns, time_ns);
	sideband_state_advance(&self->sideband, self->start_ns);
}

static struct ring_chunk *add_chunk(struct ring *self)
{
	struct ring_chunk *chunk = xrealloc(NULL, 1, sizeof(*chunk));

	if (self->chunks.count && (self->chunks.count + 1) * CHUNK_BYTES > self->max_bytes) {
		self->has_overflowed = true;
		drop_chunks(self, 1);
	}
	chunk->oldest_ns = INT64_MAX;
	chunk->newest_ns = 0;
	chunk->size = 0;
	ARRAY_PUSH(self->chunks, chunk);
	return chunk;
}

static void keep(struct ring *self, const uint8_t *record, size_t size, int64_t time_ns)
{
	struct ring_chunk *chunk =
		self->chunks.count ? self->chunks.items[self->chunks.count - 1] : NULL;

	if (!chunk || chunk->size + size > CHUNK_BYTES)
		chunk = add_chunk(self);
	memcpy(chunk->bytes + chunk->size, record, size);
	chunk->size += size;
	chunk->oldest_ns = MIN(chunk->oldest_ns, time_ns);
	chunk->newest_ns = MAX(chunk->newest_ns, time_ns);
	self->newest_ns = MAX(self->newest_ns, time_ns);
}

static void take_kernel_record(struct ring *self, const uint8_t *record,
			       struct record_header header)
{
	int64_t time_ns = time_of(self, record, header);

	if (time_ns > 0)
		keep(self, record, header.size, time_ns);
	if (header.type != RECORD_SAMPLE && self->attrs.first)
		sideband_state_take(
			&self->sideband, record,
			attr_of_record(&self->attrs, record, header, false)->trailer.size, time_ns);
}

// An attribute has its own size in its second word, and its ids follow it.
static void split_attr(struct str body, struct str *attr, struct str *ids)
{
	size_t size = body.length >= 8 ? load_u32(body.data + 4, false) : 0;

	*attr = str_head(body, size);
	*ids = str_skip(body, size);
}

static struct error *take_attr(struct ring *self, struct str body)
{
	struct buffer copy = {0};
	struct str attr, ids;

	split_attr(body, &attr, &ids);
	TRY(attr_set_add(&self->attrs, attr, ids));
	buffer_str(&copy, body);
	ARRAY_PUSH(self->attr_records, copy);
	return NULL;
}

// `size` includes the bytes that trail it.
static struct error *take_record(struct ring *self, const uint8_t *record, size_t size)
{
	struct record_header header = record_header_at(record, false);
	struct str whole = {(const char *)record, size};
	struct str body = str_skip(whole, RECORD_HEADER_BYTES);

	if (header.type < RECORD_ATTR) {
		take_kernel_record(self, record, header);
	} else if (header.type == RECORD_ATTR) {
		return take_attr(self, body);
	} else if (header.type == RECORD_TRACING_DATA) {
		buffer_str(&self->frame.features[FEATURE_TRACING_DATA],
			   str_skip(whole, header.size));
	} else if (header.type == RECORD_FEATURE) {
		if (body.length >= 8 && load_u64(body.data, false) < FEATURE_COUNT)
			buffer_str(&self->frame.features[load_u64(body.data, false)],
				   str_skip(body, 8));
	} else if (header.type == RECORD_FINISHED_ROUND) {
		// Every buffer has been emptied since the round before.
		self->settled_ns = self->newest_before_round_ns;
		self->newest_before_round_ns = self->newest_ns;
		keep(self, record, size, self->newest_ns);
	} else if (!self->newest_ns) {
		buffer_str(&self->preamble, whole);
	}
	return NULL;
}

static struct error *not_a_recording(void)
{
	return error_remedy(error_create(ERR_BAD_DATA, "what perf writes is no recording"),
			    "A script that wraps perf must print nothing on stdout.");
}

static struct error *take_records(struct ring *self, struct str *rest)
{
	if (!self->has_header && rest->length < PIPE_HEADER_BYTES)
		return NULL;
	if (!self->has_header) {
		if (!header_has_magic(*rest) ||
		    load_u64(rest->data + 8, false) != PIPE_HEADER_BYTES)
			return not_a_recording();
		*rest = str_skip(*rest, PIPE_HEADER_BYTES);
		self->has_header = true;
	}
	while (rest->length >= RECORD_HEADER_BYTES) {
		const uint8_t *record = (const uint8_t *)rest->data;
		size_t size = record_header_at(record, false).size;

		if (size > rest->length)
			break;
		if (size < RECORD_HEADER_BYTES ||
		    record_trailing_bytes(record, false) > LIMIT_METADATA_BYTES)
			return not_a_recording();
		size += record_trailing_bytes(record, false);
		if (size > rest->length)
			break;
		TRY(take_record(self, record, size));
		*rest = str_skip(*rest, size);
	}
	return NULL;
}

struct error *ring_read(struct ring *self, int fd, bool *at_end)
{
	struct buffer *unread = &self->unread;
	ssize_t got = read(fd, buffer_reserve(unread, READ_BYTES), READ_BYTES);

	if ((*at_end = got <= 0)) {
		self->settled_ns = self->newest_ns;
		return NULL;
	}
	unread->length += (size_t)got;

	struct str rest = buffer_view(unread);

	TRY(take_records(self, &rest));
	memmove(unread->data, rest.data, unread->length = rest.length);
	return NULL;
}

// Passes records on to a file, plain or as perf compresses them: one zstd stream, cut into records.
struct writer {
	int fd, failure;
	uint64_t size;
	ZSTD_CCtx *zstd; // NULL for plain records
	struct buffer pending;
};

static void put_plain(struct writer *self, const void *bytes, size_t count)
{
	if (!self->failure)
		self->failure = write_all(self->fd, bytes, count);
	self->size += count;
}

// No compressed record unpacks to more than CHUNK_BYTES, which the file promises to perf.
static void put_compressed(struct writer *self, struct str records)
{
	enum { STEP = 48 << 10 };
	struct {
		struct record_header header;
		char bytes[ZSTD_COMPRESSBOUND(STEP) + 64];
	} record;

	for (; records.length; records = str_skip(records, STEP)) {
		ZSTD_inBuffer in = {records.data, MIN(records.length, STEP)};
		ZSTD_outBuffer out = {record.bytes, sizeof(record.bytes)};

		if (ZSTD_compressStream2(self->zstd, &out, &in, ZSTD_e_flush))
			self->failure = ENOMEM;
		record.header = (struct record_header){RECORD_COMPRESSED, 0,
						       (uint16_t)(RECORD_HEADER_BYTES + out.pos)};
		put_plain(self, &record, record.header.size);
	}
}

static void flush_pending(struct writer *self)
{
	if (self->zstd)
		put_compressed(self, buffer_view(&self->pending));
	else
		put_plain(self, self->pending.data, self->pending.length);
	self->pending.length = 0;
}

static void put_chunk(const struct ring *self, const struct ring_chunk *chunk, int64_t end_ns,
		      struct writer *writer)
{
	bool is_inside = chunk->oldest_ns > self->start_ns && chunk->newest_ns <= end_ns;

	if (is_inside && !writer->zstd) {
		put_plain(writer, chunk->bytes, chunk->size);
		return;
	}
	for (size_t at = 0; at < chunk->size;) {
		const uint8_t *record = chunk->bytes + at;
		struct record_header header = record_header_at(record, false);

		at += header.size;
		if (header.type == RECORD_FINISHED_ROUND) {
			flush_pending(writer);
			put_plain(writer, record, header.size);
			continue;
		}

		int64_t time_ns = time_of(self, record, header);

		if (time_ns > self->start_ns && time_ns <= end_ns)
			buffer_write(&writer->pending, record, header.size);
	}
	flush_pending(writer);
}

// The ids of all the events, and then each one's attribute with the place of its ids.
static void put_attrs(const struct ring *self, struct perf_file *file, struct writer *writer)
{
	SCOPED_BUFFER struct buffer entries = {0};

	ARRAY_EACH(record, self->attr_records) {
		struct str attr, ids;

		split_attr(buffer_view(record), &attr, &ids);
		buffer_str(&entries, attr);
		buffer_write(&entries, &(struct file_section){writer->size, ids.length},
			     sizeof(struct file_section));
		put_plain(writer, ids.data, ids.length);
		file->attr_bytes = attr.length + sizeof(struct file_section);
	}
	file->attrs = (struct file_section){writer->size, entries.length};
	put_plain(writer, entries.data, entries.length);
}

int ring_write(struct ring *self, int64_t end_ns, int fd, bool compresses, struct str machine)
{
	static const char blank_header[PERF_FILE_HEADER_BYTES];
	struct perf_file *file = &self->frame;
	struct writer writer = {fd, .zstd = compresses ? ZSTD_createCCtx() : NULL};

	put_plain(&writer, blank_header, sizeof(blank_header));
	put_attrs(self, file, &writer);
	file->data.offset = writer.size;
	put_plain(&writer, self->preamble.data, self->preamble.length);
	sideband_state_advance(&self->sideband, self->start_ns);
	sideband_state_write(&self->sideband,
			     self->attrs.first ? self->attrs.first->trailer.size : 0,
			     &writer.pending);
	flush_pending(&writer);
	ARRAY_EACH(chunk, self->chunks)
		if ((*chunk)->newest_ns > self->start_ns && (*chunk)->oldest_ns <= end_ns)
			put_chunk(self, *chunk, end_ns, &writer);
	file->fd = fd;
	file->data.size = writer.size - file->data.offset;
	file->is_finished = true;
	file->features[FEATURE_COMPRESSED].length = file->features[FEATURE_MACHINE].length = 0;
	if (writer.zstd)
		perf_file_mark_compressed(file, CHUNK_BYTES);
	buffer_str(&file->features[FEATURE_MACHINE], machine);
	ZSTD_freeCCtx(writer.zstd);
	buffer_deinit(&writer.pending);
	return writer.failure ? writer.failure : perf_file_save(file);
}
