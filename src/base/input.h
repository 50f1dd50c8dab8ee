// A file, a folder or stdin, with gzip and zstd unwrapped. Every input is opened through here.
//
// Reading past the new end of a file that has shrunk is an error. Errors name the input.
#pragma once

#include "base/buffer.h"
#include "base/mapping.h"

struct input;
struct mount;

// A path that the user gave: "-" is stdin, and a pipe is welcome.
struct error *input_open(const char *path, struct input **out) MUST_USE;

// A path that came from a trace or from a folder's listing. Only a regular file is opened, so
// nothing can block; `unwrap` says whether gzip and zstd are looked for.
struct error *input_open_regular(const char *path, bool unwrap, struct input **out) MUST_USE;

// A regular file that is looked at before an output takes its place. Any other input is protected
// from that: see `output_protect`.
struct error *input_open_to_replace(const char *path, struct input **out) MUST_USE;

// A file or a folder of a mount (base/mount.h), which the input takes over, even on failure.
struct error *input_open_mounted(struct mount *mount, const char *path, struct input **out)
	MUST_USE;

void input_destroy(struct input *input);
DEFINE_SCOPED(input)

// The path as given, and the name for messages.
const char *input_path(const struct input *input);
const char *input_name(const struct input *input);
bool input_is_folder(const struct input *input);

// Whether a read may wait for another process.
bool input_may_block(const struct input *input);

// The first bytes, up to INPUT_HEAD_BYTES, without consuming them. Valid until the first read.
enum { INPUT_HEAD_BYTES = 64 << 10 };
struct error *input_head(struct input *input, struct str *head) MUST_USE;

// The next bytes in order. Fewer than `count` means the end.
struct error *input_read(struct input *input, void *into, size_t count, size_t *got) MUST_USE;

// Everything that is left. More than `limit` bytes is an error.
struct error *input_read_all(struct input *input, size_t limit, struct buffer *into) MUST_USE;

// Allows `input_read_at` and `input_size`; call it before the first read. A pipe or a compressed
// file is first copied to a temporary file.
struct error *input_make_seekable(struct input *input) MUST_USE;
bool input_is_seekable(const struct input *input);
uint64_t input_size(const struct input *input);

// Safe to call from several threads. Fewer than `count` bytes means the end.
struct error *input_read_at(const struct input *input, uint64_t offset, void *into, size_t count,
			    size_t *got) MUST_USE;

// Maps a seekable input, if that can be done.
void input_map(const struct input *input, struct file_mapping *mapping);

// `input_allow_rewind`, before the first read, copies a pipe to a temporary file.
struct error *input_allow_rewind(struct input *input) MUST_USE;
struct error *input_rewind(struct input *input) MUST_USE;

// The size as it came, before any unwrapping. To learn that, a pipe is copied to a temporary file.
struct error *input_measure(struct input *input, uint64_t *bytes) MUST_USE;

// Why a compressed input ended early, or NULL. The bytes before the damage are delivered as usual.
const char *input_damage(const struct input *input);

// How far reading has come, from 0 to 1; negative for a pipe.
double input_progress(const struct input *input);

// Whether a path that the user gave can be read only once.
bool path_is_pipe(const char *path);

// For a library that needs a descriptor: one of a regular file, or else -1. It never blocks.
int open_regular_file(const char *path);

// pread() until `count` bytes or the end of the file. Returns an errno.
int read_all_at(int fd, uint64_t offset, void *into, size_t count, size_t *got);
