#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>

#include "base/inflate.h"
#include "base/library.h"
#include "base/number.h"

enum { CHUNK_BYTES = 256 << 10 };

#define ARCHIVE_FUNCTIONS(X)                                                                       \
	X(archive_read_new)                                                                        \
	X(archive_read_free)                                                                       \
	X(archive_read_support_filter_bzip2)                                                       \
	X(archive_read_support_filter_lz4)                                                         \
	X(archive_read_support_filter_xz)                                                          \
	X(archive_read_support_format_7zip)                                                        \
	X(archive_read_support_format_raw)                                                         \
	X(archive_read_support_format_tar)                                                         \
	X(archive_read_support_format_zip)                                                         \
	X(archive_read_set_seek_callback)                                                          \
	X(archive_read_open)                                                                       \
	X(archive_read_next_header)                                                                \
	X(archive_read_data)                                                                       \
	X(archive_format)                                                                          \
	X(archive_error_string)                                                                    \
	X(archive_entry_filetype)                                                                  \
	X(archive_entry_hardlink)                                                                  \
	X(archive_entry_pathname)

struct libarchive {
	ARCHIVE_FUNCTIONS(LIBRARY_POINTER)
};

struct source {
	struct input *input;
	struct error *failure;
	int64_t position;
	char chunk[CHUNK_BYTES];
};

// Where atrace's zlib stream starts, or 0. The adb of old devices put `returns` CRs before each LF.
static size_t atrace_start(struct str head, size_t *returns)
{
	enum { LONGEST_PREAMBLE = 256, DEFLATE_32K = 0x78, CHECK = 31 };
	struct str rest;

	if (!str_cut(str_head(head, LONGEST_PREAMBLE), "TRACE:", NULL, &rest))
		return 0;
	for (*returns = 0; str_eat(&rest, "\r");)
		++*returns;
	if (!str_eat(&rest, "\n") || rest.length < 2 || rest.data[0] != DEFLATE_32K ||
	    (DEFLATE_32K << 8 | (uint8_t)rest.data[1]) % CHECK)
		return 0;
	return (size_t)(rest.data - head.data);
}

enum wrapping { WRAPPING_NONE, WRAPPING_INDEXED, WRAPPING_TAR, WRAPPING_FILTER, WRAPPING_ATRACE };

static enum wrapping wrapping_of(struct str head)
{
	enum { TAR_MAGIC_AT = 257 };
	size_t returns;

	if (str_starts(head, "PK\3\4") || str_starts(head, "7z\xbc\xaf\x27\x1c"))
		return WRAPPING_INDEXED;
	if (str_starts(head, "\3757zXZ") || str_starts(head, "\x04\x22\x4d\x18") ||
	    (str_starts(head, "BZh") && str_starts(str_skip(head, 4), "1AY&SY")))
		return WRAPPING_FILTER;
	if (str_starts(str_skip(head, TAR_MAGIC_AT), "ustar") && memchr(head.data, 0, TAR_MAGIC_AT))
		return WRAPPING_TAR;
	return atrace_start(head, &returns) ? WRAPPING_ATRACE : WRAPPING_NONE;
}

bool archive_detect(struct str head)
{
	return wrapping_of(head) != WRAPPING_NONE;
}

// Takes `returns` CRs from before each LF. Gives how many bytes are final: CRs at the end may not
// be.
static size_t drop_returns(struct buffer *bytes, size_t returns, bool at_end)
{
	size_t kept = 0, run = 0;

	for (size_t i = 0; i < bytes->length; i++) {
		char c = bytes->data[i];

		kept -= c == '\n' ? MIN(run, returns) : 0;
		run = c == '\r' ? run + 1 : 0;
		bytes->data[kept++] = c;
	}
	bytes->length = kept;
	return at_end ? kept : kept - MIN(run, returns);
}

// `has_ended` is set at the stream's end, after which atrace may print more, and at damage.
static struct error *inflate_into(struct inflater *inflater, struct str packed, struct mount *into,
				  bool *has_ended)
{
	SCOPED_FREE char *chunk = xrealloc(NULL, CHUNK_BYTES, 1);

	for (size_t wrote = 1; !*has_ended && (wrote || packed.length);) {
		SCOPED(error)
		struct error *err = inflater_run(inflater, &packed, chunk, CHUNK_BYTES, &wrote);

		if (err && inflater_hit_limit(inflater))
			return TAKE(err);
		TRY(mount_write(into, chunk, wrote));
		mount_set_damage(into, err ? err->cause : NULL);
		*has_ended = err || inflater_is_complete(inflater);
	}
	return NULL;
}

static struct error *unpack_atrace(struct input *input, size_t start, size_t returns,
				   struct mount *into)
{
	SCOPED(inflater) struct inflater *inflater = inflater_create(COMPRESSION_ZLIB);
	SCOPED_BUFFER struct buffer packed = {0};
	bool has_ended = false;
	size_t got;

	TRY(mount_add_file(into, STR_UNKNOWN));
	TRY(input_read(input, buffer_reserve(&packed, start), start, &got));
	while (got && !has_ended) {
		TRY(input_read(input, buffer_reserve(&packed, CHUNK_BYTES), CHUNK_BYTES, &got));
		packed.length += got;

		size_t ready = drop_returns(&packed, returns, !got);

		TRY(inflate_into(inflater, (struct str){packed.data, ready}, into, &has_ended));
		memmove(packed.data, packed.data + ready, packed.length -= ready);
	}
	mount_set_damage(into, has_ended ? NULL : "the compressed data is cut short");
	return NULL;
}

static la_ssize_t read_source(UNUSED struct archive *archive, void *context, const void **bytes)
{
	struct source *source = context;
	size_t got = 0;

	if (source->failure)
		return ARCHIVE_FATAL;
	source->failure = input_is_seekable(source->input)
				  ? input_read_at(source->input, (uint64_t)source->position,
						  source->chunk, CHUNK_BYTES, &got)
				  : input_read(source->input, source->chunk, CHUNK_BYTES, &got);
	source->position += (int64_t)got;
	*bytes = source->chunk;
	return source->failure ? ARCHIVE_FATAL : (la_ssize_t)got;
}

static la_int64_t seek_source(UNUSED struct archive *archive, void *context, la_int64_t offset,
			      int whence)
{
	struct source *source = context;
	int64_t size = (int64_t)input_size(source->input);
	int64_t from = whence == SEEK_END ? size : whence == SEEK_CUR ? source->position : 0;

	offset = add_saturating(from, offset);
	return source->position = MIN(MAX(offset, 0), size);
}

static void note_damage(const struct libarchive *lib, struct archive *archive, struct mount *mount)
{
	struct str complaint = str_from(lib->archive_error_string(archive));

	// How liblzma says that its input has ended.
	if (!complaint.length || str_contains(complaint, "No progress is possible"))
		complaint = STR("it is cut short");
	str_cut(complaint, "error:", NULL, &complaint);

	SCOPED_FREE char *cause =
		xformat("it cannot be unpacked whole (%.*s)", STR_ARGS(str_trim(complaint)));

	mount_set_damage(mount, cause);
}

static struct error *unpack_entries(const struct libarchive *lib, struct archive *archive,
				    struct mount *into)
{
	SCOPED_FREE char *chunk = xrealloc(NULL, CHUNK_BYTES, 1);
	struct archive_entry *entry;
	size_t entries = 0;
	int status;

	while ((status = lib->archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN) {
		// A name that the locale cannot spell comes as NULL.
		const char *name = lib->archive_entry_pathname(entry);
		SCOPED_FREE char *stand_in = xformat("file-%zu", ++entries);
		la_ssize_t got;

		if (lib->archive_entry_filetype(entry) != AE_IFREG ||
		    lib->archive_entry_hardlink(entry))
			continue;
		TRY(mount_add_file(into, lib->archive_format(archive) == ARCHIVE_FORMAT_RAW
						 ? STR_UNKNOWN
						 : str_from(name ? name : stand_in)));
		while ((got = lib->archive_read_data(archive, chunk, CHUNK_BYTES)) > 0)
			TRY(mount_write(into, chunk, (size_t)got));
		if (got < 0)
			note_damage(lib, archive, into);
	}
	if (status != ARCHIVE_EOF)
		note_damage(lib, archive, into);
	return NULL;
}

static struct error *unpack_by_library(struct input *input, enum wrapping wrapping,
				       struct mount *into)
{
	static const struct library library = {"libarchive.so.13", "libarchive13", "libarchive"};
	bool has_index = wrapping == WRAPPING_INDEXED;
	struct libarchive lib;

	TRY(library_load(&library, ARCHIVE_FUNCTIONS(LIBRARY_NAME), &lib));
	TRY(has_index ? input_make_seekable(input) : NULL);

	SCOPED_FREE struct source *source = NEW(struct source);
	struct archive *archive = lib.archive_read_new();
	struct error *err = NULL;

	if (!archive)
		out_of_memory();
	source->input = input;
	// One layer at a time, so that the limit on expansion sees what each one makes.
	if (wrapping == WRAPPING_FILTER) {
		lib.archive_read_support_filter_bzip2(archive);
		lib.archive_read_support_filter_lz4(archive);
		lib.archive_read_support_filter_xz(archive);
		lib.archive_read_support_format_raw(archive);
	} else {
		lib.archive_read_support_format_7zip(archive);
		lib.archive_read_support_format_tar(archive);
		lib.archive_read_support_format_zip(archive);
	}
	if (has_index)
		lib.archive_read_set_seek_callback(archive, seek_source);
	if (lib.archive_read_open(archive, source, NULL, read_source, NULL) == ARCHIVE_OK)
		err = unpack_entries(&lib, archive, into);
	else
		note_damage(&lib, archive, into);
	lib.archive_read_free(archive);
	if (!source->failure)
		return err;
	error_destroy(err);
	return source->failure;
}

// For gzip and zstd, which the input undoes by itself.
static struct error *copy(struct input *input, struct mount *into)
{
	SCOPED_FREE char *chunk = xrealloc(NULL, CHUNK_BYTES, 1);

	TRY(mount_add_file(into, STR_UNKNOWN));
	for (size_t got = CHUNK_BYTES; got == CHUNK_BYTES;) {
		TRY(input_read(input, chunk, CHUNK_BYTES, &got));
		TRY(mount_write(into, chunk, got));
	}
	return NULL;
}

struct error *archive_unpack(struct input *input, struct mount *into)
{
	struct str head;
	size_t returns = 0;

	TRY(input_head(input, &head));

	size_t start = atrace_start(head, &returns);
	enum wrapping wrapping = wrapping_of(head);

	if (wrapping == WRAPPING_ATRACE)
		TRY(unpack_atrace(input, start, returns, into));
	else
		TRY(wrapping ? unpack_by_library(input, wrapping, into) : copy(input, into));
	mount_set_damage(into, input_damage(input));
	return NULL;
}
