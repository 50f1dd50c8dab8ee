#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fatal.h"
#include "base/inflate.h"
#include "base/mount.h"
#include "base/output.h"
#include "base/pipeline.h"
#include "base/zstd_file.h"

enum { PACKED_BYTES = 128 << 10, PIECE_BYTES = 256 << 10, PIECES = 8, COPY_BYTES = 1 << 20 };

// A stretch of a compressed input, unpacked. If it is short, the input ends there.
struct piece {
	struct buffer bytes;
	char *damage;
	struct error *failure;
};

struct unpacking {
	struct inflater *inflater;
	struct pipeline pipeline;
	struct piece pieces[PIECES];
	struct piece *current; // NULL before the first
	struct str left; // of the current piece
};

struct input {
	char *path;
	int fd;
	bool is_folder;
	bool is_file; // `fd` is a regular file, whose content is `size` bytes from `base`
	bool is_mounted; // and other files follow it there
	uint64_t base, size;
	uint64_t packed_bytes; // as it came, if it has been copied to a file
	struct mount *mount; // that it keeps alive, or NULL
	_Atomic uint64_t position; // in `fd`, from `base`; progress is asked from another thread

	enum compression compression;
	struct unpacking *unpacking; // made at the first read; its thread has `raw` and `position`
	struct buffer raw; // read from `fd` ahead of need
	struct str raw_left;
	char *damage;

	struct buffer head; // unwrapped ahead of need
	size_t head_used;
};

const char *input_path(const struct input *input)
{
	return input->path;
}

const char *input_name(const struct input *input)
{
	return strcmp(input->path, "-") ? input->path : "standard input";
}

bool input_is_folder(const struct input *input)
{
	return input->is_folder;
}

bool input_may_block(const struct input *input)
{
	return !input->is_file && !input->is_folder;
}

bool input_is_seekable(const struct input *input)
{
	return input->is_file && !input->compression;
}

uint64_t input_size(const struct input *input)
{
	return input->size;
}

const char *input_damage(const struct input *input)
{
	return input->damage || !input->mount ? input->damage : mount_damage(input->mount);
}

double input_progress(const struct input *input)
{
	return input->is_file && input->size ? (double)input->position / (double)input->size : -1;
}

int read_all_at(int fd, uint64_t offset, void *into, size_t count, size_t *got)
{
	for (*got = 0; *got < count && offset <= INT64_MAX - count;) {
		ssize_t step = pread(fd, (char *)into + *got, count - *got, (off_t)(offset + *got));

		if (step == 0)
			break;
		if (step < 0 && errno != EINTR)
			return errno;
		*got += step > 0 ? (size_t)step : 0;
	}
	return 0;
}

// An early end does not prove it: the files of /sys claim a page, whatever they hold.
static bool has_shrunk(const struct input *input)
{
	struct stat status;

	return !fstat(input->fd, &status) && (uint64_t)status.st_size < input->base + input->size;
}

struct error *input_read_at(const struct input *input, uint64_t offset, void *into, size_t count,
			    size_t *got)
{
	if (input->is_mounted)
		count = (size_t)MIN(count, input->size - MIN(offset, input->size));

	int failure =
		read_all_at(input->fd, MIN(offset, INT64_MAX) + input->base, into, count, got);

	if (failure)
		return error_system(failure, input_name(input), "read");
	if (*got < count && has_shrunk(input))
		return error_remedy(
			error_in_file(error_create(ERR_SYSTEM, "it shrank while it was read"),
				      input_name(input)),
			"Wait until the recording has finished, or work on a copy.");
	return NULL;
}

// The file's own bytes, compressed or not.
static struct error *read_raw(struct input *input, char *into, size_t count, size_t *got)
{
	*got = 0;
	if (input->is_file)
		TRY(input_read_at(input, input->position, into, count, got));
	while (!input->is_file && *got < count) {
		ssize_t step = read(input->fd, into + *got, count - *got);

		if (step == 0)
			break;
		if (step < 0 && errno != EINTR)
			return error_system(errno, input_name(input), "read");
		*got += step > 0 ? (size_t)step : 0;
	}
	input->position += *got;
	return NULL;
}

static struct error *refill_raw(struct input *input, size_t count)
{
	char *room = buffer_reserve(&input->raw, count);

	input->raw_left = (struct str){room, 0};
	return read_raw(input, room, count, &input->raw_left.length);
}

static struct error *unpack_piece(struct input *input, struct piece *piece, char *into)
{
	struct inflater *inflater = input->unpacking->inflater;
	size_t *got = &piece->bytes.length;

	for (*got = 0; *got < PIECE_BYTES && !piece->damage;) {
		if (!input->raw_left.length)
			TRY(refill_raw(input, PACKED_BYTES));

		bool at_end = !input->raw_left.length;
		size_t wrote;
		SCOPED(error)
		struct error *err = inflater_run(inflater, &input->raw_left, into + *got,
						 PIECE_BYTES - *got, &wrote);

		*got += wrote;
		if (err && inflater_hit_limit(inflater))
			return error_in_file(TAKE(err), input_name(input));
		if (err)
			piece->damage = xstrdup(err->cause);
		else if (at_end && !wrote && !inflater_is_complete(inflater))
			piece->damage = xstrdup("the compressed data is cut short");
		if (at_end && !wrote)
			break;
	}
	return NULL;
}

static bool is_last_piece(const struct piece *piece)
{
	return piece->bytes.length < PIECE_BYTES || piece->damage || piece->failure;
}

static bool fill_piece(void *self, size_t slot)
{
	struct input *input = self;
	struct piece *piece = &input->unpacking->pieces[slot];

	piece->bytes.length = 0;
	piece->failure = unpack_piece(input, piece, buffer_reserve(&piece->bytes, PIECE_BYTES));
	return !is_last_piece(piece);
}

static void start_unpacking(struct input *input)
{
	// A reader's own pipeline asks sooner, and so gets the second of only two threads: it can
	// give that one the unpacking and more.
	static const struct pipeline_stages stages = {PIECES, .lead_in = 12, fill_piece};

	input->unpacking = NEW(struct unpacking);
	input->unpacking->inflater = inflater_create(input->compression);
	pipeline_init(&input->unpacking->pipeline, &stages, input, input_may_block(input), NULL);
}

static void stop_unpacking(struct input *input)
{
	struct unpacking *unpacking = input->unpacking;

	if (!unpacking)
		return;
	pipeline_stop(&unpacking->pipeline);
	for (struct piece *piece = unpacking->pieces; piece < unpacking->pieces + PIECES; piece++) {
		buffer_deinit(&piece->bytes);
		free(piece->damage);
		error_destroy(piece->failure);
	}
	inflater_destroy(unpacking->inflater);
	free(TAKE(input->unpacking));
}

static size_t take_bytes(struct str *from, char *into, size_t count)
{
	count = MIN(count, from->length);
	if (count)
		memcpy(into, from->data, count);
	*from = str_skip(*from, count);
	return count;
}

// Makes `left` the next unpacked bytes, or leaves it empty at the end. Damage and failures are told
// only once the bytes before them are used up, however early they were met.
static struct error *await_unpacked(struct input *input)
{
	if (!input->unpacking)
		start_unpacking(input);

	struct unpacking *unpacking = input->unpacking;

	while (!unpacking->left.length) {
		struct piece *piece = unpacking->current;

		if (piece && is_last_piece(piece)) {
			piece->bytes.length = 0; // it stays the last
			if (piece->damage)
				input->damage = TAKE(piece->damage);
			return TAKE(piece->failure);
		}
		piece = &unpacking->pieces[pipeline_next(&unpacking->pipeline)];
		unpacking->current = piece;
		unpacking->left = (struct str){piece->bytes.data, piece->bytes.length};
	}
	return NULL;
}

static struct error *read_packed(struct input *input, char *into, size_t count, size_t *got)
{
	struct unpacking *unpacking = input->unpacking;
	struct piece *piece = unpacking ? unpacking->current : NULL;

	*got = 0;
	// If no thread unpacks ahead, a whole piece need not be copied.
	if (count >= PIECE_BYTES && piece && !unpacking->left.length && !is_last_piece(piece) &&
	    pipeline_is_alone(&unpacking->pipeline)) {
		piece->failure = unpack_piece(input, piece, into);
		*got = piece->bytes.length;
	}
	for (size_t step = 1; step && *got < count; *got += step) {
		TRY(await_unpacked(input));
		step = take_bytes(&input->unpacking->left, into + *got, count - *got);
	}
	return NULL;
}

static struct error *read_unwrapped(struct input *input, char *into, size_t count, size_t *got)
{
	if (input->compression)
		return read_packed(input, into, count, got);

	size_t ahead = take_bytes(&input->raw_left, into, count);

	TRY(read_raw(input, into + ahead, count - ahead, got));
	*got += ahead;
	return NULL;
}

struct error *input_read(struct input *input, void *into, size_t count, size_t *got)
{
	struct str head = str_skip(buffer_view(&input->head), input->head_used);
	size_t ahead = take_bytes(&head, into, count);

	input->head_used += ahead;
	TRY(read_unwrapped(input, (char *)into + ahead, count - ahead, got));
	*got += ahead;
	return NULL;
}

struct error *input_head(struct input *input, struct str *head)
{
	if (!input->head.length && !input->is_folder)
		TRY(read_unwrapped(input, buffer_reserve(&input->head, INPUT_HEAD_BYTES),
				   INPUT_HEAD_BYTES, &input->head.length));
	*head = buffer_view(&input->head);
	return NULL;
}

struct error *input_read_all(struct input *input, size_t limit, struct buffer *into)
{
	enum { STEP_BYTES = 64 << 10 };

	for (size_t got = STEP_BYTES, start = into->length; got == STEP_BYTES;) {
		TRY(input_read(input, buffer_reserve(into, STEP_BYTES), STEP_BYTES, &got));
		into->length += got;
		if (into->length - start > limit)
			return error_in_file(error_create(ERR_BAD_DATA,
							  "it is larger than the limit of %zu MB",
							  limit >> 20),
					     input_name(input));
	}
	return NULL;
}

static void restart(struct input *input)
{
	stop_unpacking(input);
	input->position = 0;
	input->raw_left = STR_UNKNOWN;
	input->head.length = input->head_used = 0;
}

// The next bytes, without a copy if they are in memory already. There are none at the end.
static struct error *read_some(struct input *input, struct buffer *room, struct str *bytes)
{
	if (input->compression && input->head_used == input->head.length) {
		TRY(await_unpacked(input));
		*bytes = input->unpacking->left;
		input->unpacking->left.length = 0;
		return NULL;
	}

	char *into = buffer_reserve(room, COPY_BYTES);

	bytes->data = into;
	return input_read(input, into, COPY_BYTES, &bytes->length);
}

static struct error *copy_to(struct input *input, int fd, uint64_t *size)
{
	SCOPED_BUFFER struct buffer room = {0};
	struct str bytes;

	do {
		TRY(read_some(input, &room, &bytes));

		int failure = write_all(fd, bytes.data, bytes.length);

		if (failure)
			return scratch_file_error(failure);
		*size += bytes.length;
	} while (input->compression ? bytes.length > 0 : bytes.length == COPY_BYTES);
	return NULL;
}

// `*fd` stays negative unless there is a file to close.
static struct error *copy_to_scratch(struct input *input, int *fd, uint64_t *size)
{
	if (input->is_file && input->compression == COMPRESSION_ZSTD &&
	    (*fd = zstd_file_unpack(input, size)) >= 0)
		return NULL;
	TRY(scratch_file_open(fd));
	return copy_to(input, *fd, size);
}

struct error *input_make_seekable(struct input *input)
{
	uint64_t size = 0;
	int fd = -1;

	if (input_is_seekable(input) || input->is_folder)
		return NULL;

	struct error *err = copy_to_scratch(input, &fd, &size);

	stop_unpacking(input);
	if (fd >= 0)
		close(err ? fd : input->fd);
	if (err)
		return err;
	input->packed_bytes = input->is_file ? input->size : input->position;
	input->fd = fd;
	input->is_file = true;
	input->base = 0;
	input->size = size;
	input->compression = COMPRESSION_NONE;
	restart(input);
	return NULL;
}

struct error *input_measure(struct input *input, uint64_t *bytes)
{
	TRY(input_allow_rewind(input));
	*bytes = input->packed_bytes ? input->packed_bytes : input->size;
	return NULL;
}

void input_map(const struct input *input, struct file_mapping *mapping)
{
	if (input_is_seekable(input) && !input->base)
		file_mapping_init(mapping, input->fd, input->size);
}

struct error *input_allow_rewind(struct input *input)
{
	return input->is_file ? NULL : input_make_seekable(input);
}

struct error *input_rewind(struct input *input)
{
	if (!input->is_file && !input->is_folder)
		return error_system(ESPIPE, input_name(input), "read it a second time");
	if (input->compression)
		free(TAKE(input->damage));
	restart(input);
	return NULL;
}

static struct error *detect_compression(struct input *input)
{
	enum { MAGIC_BYTES = 4 };

	TRY(refill_raw(input, MAGIC_BYTES));
	input->compression = compression_detect(input->raw_left);
	return NULL;
}

// `file` is NULL for a folder.
static struct error *create_mounted(const char *path, const struct mounted_file *file, bool unwrap,
				    struct input **out)
{
	if (file && file->fd < 0) {
		fatal_if_exhausted(errno);
		return error_system(errno, path, "open");
	}

	SCOPED(input) struct input *input = NEW(struct input);

	input->path = xstrdup(path);
	input->fd = file ? file->fd : -1;
	input->is_folder = !file;
	if (file) {
		input->is_file = input->is_mounted = true;
		input->base = file->offset;
		input->size = file->size;
		TRY(unwrap ? detect_compression(input) : NULL);
	}
	*out = TAKE(input);
	return NULL;
}

struct error *input_open_mounted(struct mount *mount, const char *path, struct input **out)
{
	struct mounted_file file;
	struct error *err = mount_open_whole(mount, &file) ? create_mounted(path, &file, true, out)
							   : input_open(path, out);

	if (err)
		mount_destroy(mount);
	else
		(*out)->mount = mount;
	return err;
}

// Takes over `fd`, which is negative if opening failed.
static struct error *input_create(const char *path, int fd, bool unwrap, struct input **out)
{
	struct stat status;

	if (fd < 0)
		return error_system(errno, path, "open");

	SCOPED(input) struct input *input = NEW(struct input);

	input->path = xstrdup(path);
	input->fd = fd;
	if (fstat(fd, &status))
		return error_system(errno, input_name(input), "open");
	input->is_folder = S_ISDIR(status.st_mode);
	// Files in /proc and tracefs claim to be empty, and must be read in order.
	input->is_file = S_ISREG(status.st_mode) && status.st_size > 0;
	if (input->is_file) {
		off_t start = lseek(fd, 0, SEEK_CUR); // stdin may have been read in part

		input->base = (uint64_t)MIN(MAX(start, 0), status.st_size);
		input->size = (uint64_t)status.st_size - input->base;
	}
	if (unwrap && !input->is_folder)
		TRY(detect_compression(input));
	*out = TAKE(input);
	return NULL;
}

struct error *input_open(const char *path, struct input **out)
{
	struct mounted_file file;

	if (mounted_open(path, &file))
		return create_mounted(path, &file, true, out);
	if (mounted_list(path, NULL))
		return create_mounted(path, NULL, false, out);

	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
				   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);

	output_protect(fd);
	return input_create(path, fd, true, out);
}

bool path_is_pipe(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || (!stat(path, &status) && S_ISFIFO(status.st_mode));
}

int open_regular_file(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -1;
	errno = EINVAL;

	int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
					 : -1;

	if (fd < 0)
		fatal_if_exhausted(errno);
	return fd;
}

struct error *input_open_regular(const char *path, bool unwrap, struct input **out)
{
	struct mounted_file file;

	if (mounted_open(path, &file))
		return create_mounted(path, &file, unwrap, out);

	int fd = open_regular_file(path);

	if (fd < 0 && errno == EINVAL)
		return error_in_file(error_create(ERR_BAD_DATA, "it is not a regular file"), path);
	output_protect(fd);
	return input_create(path, fd, unwrap, out);
}

struct error *input_open_to_replace(const char *path, struct input **out)
{
	return input_create(path, open_regular_file(path), true, out);
}

void input_destroy(struct input *input)
{
	if (!input)
		return;
	stop_unpacking(input);
	if (input->fd >= 0)
		close(input->fd);
	mount_destroy(input->mount);
	buffer_deinit(&input->raw);
	buffer_deinit(&input->head);
	free(input->damage);
	free(input->path);
	free(input);
}
