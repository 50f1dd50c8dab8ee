#include "export/parquet/writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/parquet/chunk.h"
#include "export/parquet/encoding.h"

#define MAGIC "PAR1"
#define VERSION_KEY "coresift.schema_version"
#define CREATOR "coresift version "

// A page fits in the cache while it is compressed. A row group is what readers skip or share out.
enum { PAGE_BYTES = 512 << 10, GROUP_ROWS = 32 * PAGE_ROWS, GROUP_BYTES = 48 << 20 };

struct parquet_writer {
	struct buffer *file;
	int64_t offset, rows;
	struct chunk *chunks;
	size_t column_count;
	struct page_compressor compressor;
	size_t page_rows, page_bytes, group_rows, group_bytes; // the bytes are of text
	struct buffer groups; // the RowGroup of each that has been written
	size_t group_count;
};

struct parquet_writer *parquet_writer_create(const struct column *columns, size_t count,
					     struct buffer *file)
{
	struct parquet_writer *writer = NEW(struct parquet_writer);

	writer->file = file;
	writer->column_count = count;
	writer->chunks = xcalloc(count, sizeof(*writer->chunks));
	for (size_t i = 0; i < count; i++)
		chunk_init(&writer->chunks[i], &columns[i]);
	buffer_text(file, MAGIC);
	writer->offset = (int64_t)strlen(MAGIC);
	return writer;
}

void parquet_writer_destroy(struct parquet_writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < writer->column_count; i++)
		chunk_deinit(&writer->chunks[i]);
	page_compressor_deinit(&writer->compressor);
	buffer_deinit(&writer->groups);
	free(writer->chunks);
	free(writer);
}

static void end_page(struct parquet_writer *writer)
{
	for (size_t i = 0; i < writer->column_count; i++)
		chunk_end_page(&writer->chunks[i], &writer->compressor);
	writer->group_rows += writer->page_rows;
	writer->group_bytes += writer->page_bytes;
	writer->page_rows = writer->page_bytes = 0;
}

static void end_group(struct parquet_writer *writer)
{
	struct thrift group = {&writer->groups};
	int64_t start = writer->offset, unpacked = 0;

	thrift_list(&group, 1, THRIFT_STRUCT, writer->column_count);
	for (size_t i = 0; i < writer->column_count; i++) {
		struct chunk_size size = chunk_write(&writer->chunks[i], &writer->compressor,
						     writer->file, writer->offset, group.out);

		writer->offset += size.packed;
		unpacked += size.unpacked;
	}
	thrift_i64(&group, 2, unpacked);
	thrift_i64(&group, 3, (int64_t)writer->group_rows);
	thrift_i64(&group, 5, start);
	thrift_i64(&group, 6, writer->offset - start);
	thrift_end(&group);
	writer->group_count++;
	writer->group_rows = writer->group_bytes = 0;
}

void parquet_writer_add(struct parquet_writer *writer, const union cell *row)
{
	for (size_t i = 0; i < writer->column_count; i++)
		writer->page_bytes += chunk_add(&writer->chunks[i], row[i]);
	writer->rows++;
	if (LIKELY(++writer->page_rows < PAGE_ROWS && writer->page_bytes < PAGE_BYTES))
		return;
	end_page(writer);
	if (writer->group_rows >= GROUP_ROWS || writer->group_bytes >= GROUP_BYTES)
		end_group(writer);
}

static void write_schema(const struct parquet_writer *writer, struct thrift *meta)
{
	struct thrift root = {meta->out};

	thrift_list(meta, 2, THRIFT_STRUCT, writer->column_count + 1);
	thrift_binary(&root, 4, STR("schema"));
	thrift_i32(&root, 5, (int64_t)writer->column_count);
	thrift_end(&root);
	for (size_t i = 0; i < writer->column_count; i++)
		chunk_write_schema(&writer->chunks[i], meta->out);
}

static void write_file_metadata(const struct parquet_writer *writer, struct buffer *footer)
{
	enum { TYPE_DEFINED_ORDER = 1 };
	struct thrift meta = {footer}, key_value = {footer};

	thrift_i32(&meta, 1, 2); // the format's version
	write_schema(writer, &meta);
	thrift_i64(&meta, 3, writer->rows);
	thrift_list(&meta, 4, THRIFT_STRUCT, writer->group_count);
	buffer_write(footer, writer->groups.data, writer->groups.length);
	thrift_list(&meta, 5, THRIFT_STRUCT, 1);
	thrift_binary(&key_value, 1, STR(VERSION_KEY));
	thrift_binary(&key_value, 2, STR(PARQUET_SCHEMA_VERSION));
	thrift_end(&key_value);
	thrift_binary(&meta, 6, STR(CREATOR CORESIFT_VERSION));
	// Without column orders, readers must ignore the least and greatest values.
	thrift_list(&meta, 7, THRIFT_STRUCT, writer->column_count);
	for (size_t i = 0; i < writer->column_count; i++)
		thrift_choose(&(struct thrift){footer}, TYPE_DEFINED_ORDER);
	thrift_end(&meta);
}

int64_t parquet_writer_finish(struct parquet_writer *writer)
{
	SCOPED_BUFFER struct buffer footer = {0};

	end_page(writer);
	if (writer->group_rows)
		end_group(writer);
	write_file_metadata(writer, &footer);
	buffer_str(writer->file, buffer_view(&footer));
	encode_fixed(writer->file, footer.length, 4);
	buffer_text(writer->file, MAGIC);
	return writer->rows;
}

bool parquet_file_is_ours(const char *path)
{
	char tail[1024]; // only three bytes for each column follow the key and the creator
	struct stat status;

	if (lstat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t size = pread(fd, tail, sizeof(tail), MAX(status.st_size - (off_t)sizeof(tail), 0));
	struct str end = {tail, (size_t)MAX(size, 0)};

	close(fd);
	return str_ends(end, MAGIC) && str_contains(end, VERSION_KEY) && str_contains(end, CREATOR);
}
