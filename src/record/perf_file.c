#include "record/perf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/limits.h"
#include "record/machine.h"

#define MAGIC UINT64_C(0x32454c4946524550) // "PERFILE2" on a little-endian machine

enum { WORD_BITS = sizeof(long) * CHAR_BIT };

struct file_header {
	uint64_t magic, size, attr_bytes;
	struct file_section attrs, data, unused;
	unsigned long features[FEATURE_COUNT / WORD_BITS];
};

_Static_assert(sizeof(struct file_header) == PERF_FILE_HEADER_BYTES, "as perf has it");

void perf_file_deinit(struct perf_file *file)
{
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		buffer_deinit(&file->features[i]);
}

static bool read_exactly(int fd, uint64_t offset, void *into, size_t count)
{
	size_t got = 0;

	return !read_all_at(fd, offset, into, count, &got) && got == count;
}

// Makes the data the whole records that lie before `end`. Returns the size of its whole rounds.
static uint64_t measure_records(struct perf_file *file, uint64_t end)
{
	enum { STEP = 1 << 20 };
	SCOPED_FREE uint8_t *bytes = xcalloc(STEP, 1);
	uint64_t at = file->data.offset, rounds_end = at;

	for (size_t used = 1; used && at < end; at += used) {
		size_t got = 0;

		read_all_at(file->fd, at, bytes, (size_t)MIN(end - at, STEP), &got);
		for (used = 0; got - used >= RECORD_HEADER_BYTES;) {
			struct record_header header = record_header_at(bytes + used, false);

			if (header.size < RECORD_HEADER_BYTES || header.size > got - used)
				break;
			used += header.size;
			if (header.type == RECORD_FINISHED_ROUND)
				rounds_end = at + used;
		}
	}
	file->data.size = at - file->data.offset;
	return rounds_end - file->data.offset;
}

// In a round, perf writes one CPU's events after another's, so a cut is best made between two.
static void drop_last_records(struct perf_file *file, uint64_t bytes)
{
	uint64_t rounds = measure_records(file, file->data.offset + file->data.size - bytes);

	if (rounds > file->data.size / 2)
		file->data.size = rounds;
}

static bool load_features(struct perf_file *file, const struct file_header *header)
{
	uint64_t entry = file->data.offset + file->data.size;

	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		struct buffer *feature = &file->features[i];
		struct file_section section;

		if (!(header->features[i / WORD_BITS] >> i % WORD_BITS & 1))
			continue;
		if (!read_exactly(file->fd, entry, &section, sizeof(section)) ||
		    section.size > LIMIT_METADATA_BYTES ||
		    !read_exactly(file->fd, section.offset, buffer_reserve(feature, section.size),
				  section.size))
			return false;
		feature->length = section.size;
		entry += sizeof(section);
	}
	return true;
}

bool perf_file_load(struct perf_file *file)
{
	struct file_header header;
	struct stat status;

	if (fstat(file->fd, &status) || !read_exactly(file->fd, 0, &header, sizeof(header)) ||
	    header.magic != MAGIC || header.size != sizeof(header))
		return false;
	file->attr_bytes = header.attr_bytes;
	file->attrs = header.attrs;
	file->data = header.data;
	file->is_finished = header.data.size && load_features(file, &header);
	if (file->is_finished)
		return true;
	for (size_t i = 0; i < FEATURE_COUNT; i++)
		file->features[i].length = 0;
	measure_records(file, header.data.size ? header.data.offset + header.data.size
					       : (uint64_t)status.st_size);
	return file->data.size > 0;
}

static void put_u32(struct buffer *out, size_t value)
{
	buffer_write(out, &(uint32_t){(uint32_t)value}, 4);
}

static void put_string(struct buffer *out, const char *text)
{
	put_u32(out, strlen(text) + 1);
	buffer_write(out, text, strlen(text) + 1);
}

static void put_file(struct buffer *out, const char *folder, const char *name)
{
	SCOPED_BUFFER struct buffer text = {0};
	struct str content = machine_read(NULL, &text, "%s/%s", folder, name);

	buffer_write(out, &(uint64_t){content.length}, 8);
	buffer_str(out, content);
}

// trace-cmd's layout, version 0.5. Each event is given a subsystem of its own.
static void put_formats(struct buffer *out, const char *const *words, const char *folder)
{
	static const char start[] = "\027\010\104tracing0.5";
	static const char *const headers[] = {"header_page", "header_event"};
	SCOPED_BUFFER struct buffer systems = {0};
	size_t count = 0;

	for (const char *const *word = words; *word && word[1]; word++) {
		struct str system, name;

		if (strcmp(*word, "-e") != 0 || !str_cut(str_from(word[1]), ":", &system, &name))
			continue;
		str_cut(name, "/", &name, NULL);

		SCOPED_FREE char *format =
			xformat("%.*s/%.*s/format", STR_ARGS(system), STR_ARGS(name));

		buffer_str(&systems, system);
		buffer_char(&systems, '\0');
		put_u32(&systems, 1);
		put_file(&systems, folder, format);
		count++;
	}
	buffer_write(out, start, sizeof(start));
	buffer_char(out, HOST_IS_BIG_ENDIAN);
	buffer_char(out, sizeof(long));
	put_u32(out, (size_t)sysconf(_SC_PAGESIZE));
	for (size_t i = 0; i < COUNT_OF(headers); i++) {
		buffer_write(out, headers[i], strlen(headers[i]) + 1);
		put_file(out, folder, headers[i]);
	}
	put_u32(out, 0); // ftrace's own events
	put_u32(out, count);
	buffer_str(out, buffer_view(&systems));
	put_u32(out, 0); // kallsyms
	put_u32(out, 0); // printk formats
}

void perf_file_mark_compressed(struct perf_file *file, uint32_t largest_bytes)
{
	enum { ZSTD = 1 };
	const uint32_t fields[] = {0, ZSTD, 1 /* level */, 0 /* ratio */, largest_bytes};

	file->features[FEATURE_COMPRESSED].length = 0;
	buffer_write(&file->features[FEATURE_COMPRESSED], fields, sizeof(fields));
}

void perf_file_supply_features(struct perf_file *file, const char *const *words, const char *root)
{
	SCOPED_FREE char *folder = NULL;
	SCOPED(error) struct error *err = machine_find_events(root, &folder);
	struct utsname system = {0};

	if (!err)
		put_formats(&file->features[FEATURE_TRACING_DATA], words, folder);
	uname(&system);
	put_string(&file->features[FEATURE_HOSTNAME], system.nodename);
	put_string(&file->features[FEATURE_OSRELEASE], system.release);
	put_string(&file->features[FEATURE_ARCH], system.machine);
	put_u32(&file->features[FEATURE_NRCPUS], (size_t)sysconf(_SC_NPROCESSORS_CONF));
	put_u32(&file->features[FEATURE_NRCPUS], (size_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static int write_at(int fd, uint64_t offset, const void *bytes, size_t count)
{
	return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? errno : write_all(fd, bytes, count);
}

// Nothing is overwritten until there is room for all of it.
static int make_room(struct perf_file *file, uint64_t bytes)
{
	struct stat before = {0};

	fstat(file->fd, &before);

	int failure = posix_fallocate(file->fd, (off_t)(file->data.offset + file->data.size),
				      (off_t)MAX(bytes, 1));

	if (failure && ftruncate(file->fd, before.st_size))
		return errno;
	if (failure && !file->is_finished && file->data.size > bytes) {
		drop_last_records(file, bytes);
		return 0;
	}
	return failure;
}

int perf_file_save(struct perf_file *file)
{
	SCOPED_BUFFER struct buffer table = {0};
	SCOPED_BUFFER struct buffer bodies = {0};
	uint64_t table_bytes = 0, all_bytes = 0;

	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		table_bytes += file->features[i].length ? sizeof(struct file_section) : 0;
		all_bytes += file->features[i].length;
	}

	uint64_t size = file->data.offset + file->data.size + table_bytes + all_bytes;

	if (file->max_bytes && size > file->max_bytes) {
		if (size - file->max_bytes >= file->data.size)
			return EFBIG;
		drop_last_records(file, size - file->max_bytes);
	}

	int failure = make_room(file, table_bytes + all_bytes);
	uint64_t end = file->data.offset + file->data.size;
	struct file_header header = {MAGIC, sizeof(header), file->attr_bytes, file->attrs,
				     file->data};

	for (size_t i = 0; i < FEATURE_COUNT; i++) {
		struct file_section section = {end + table_bytes + bodies.length,
					       file->features[i].length};

		if (!section.size)
			continue;
		header.features[i / WORD_BITS] |= 1UL << i % WORD_BITS;
		buffer_write(&table, &section, sizeof(section));
		buffer_str(&bodies, buffer_view(&file->features[i]));
	}
	buffer_str(&table, buffer_view(&bodies));
	if (!failure)
		failure = write_at(file->fd, end, table.data, table.length);
	if (!failure)
		failure = write_at(file->fd, 0, &header, sizeof(header));
	if (!failure && ftruncate(file->fd, (off_t)(end + table.length)))
		failure = errno;
	return failure;
}
