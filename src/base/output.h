// A file that appears whole or not at all. Until `output_commit`, nothing is visible under its
// name, and an earlier file of that name is untouched.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

struct output {
	struct buffer buffer; // write here
	char *name; // as the user gave it
	char *target; // where it will appear; NULL for stdout, a pipe or a device
	char *temporary; // its name meanwhile, if it has one
	char *folder; // where it is meanwhile
	bool owns_fd;
	bool rewrites_input; // for the caller to set, where that is the purpose
};

// NULL or "-" is stdout. A pipe, a device or an open descriptor (/dev/stderr, /dev/fd/N) is written
// directly.
struct error *output_create(const char *path, struct output **out) MUST_USE;

// A regular file that waits in `folder`, for a `path` whose own folder need not exist until the
// commit. Both must be on one file system.
struct error *output_create_in(const char *folder, const char *path, struct output **out) MUST_USE;

// Discards whatever was not committed.
void output_destroy(struct output *output);
DEFINE_SCOPED(output)

// Ends the writing and does all of a commit but the renaming, for files that must appear together.
struct error *output_seal(struct output *output) MUST_USE;

struct error *output_commit(struct output *output) MUST_USE;

// No output of this process will replace the file that `fd` reads: committing one is ERR_USAGE.
// base/input.c calls this for every input. A negative `fd` is ignored.
void output_protect(int fd);

// ERR_USAGE if writing `output_path` would replace `input_path`, or a file in that folder. This
// tells it before the slow part, and of inputs that other programs open.
struct error *output_spare_input(const char *output_path, const char *input_path) MUST_USE;

// A file without a name in $TMPDIR, or /tmp. The caller closes it.
struct error *scratch_file_open(int *fd) MUST_USE;
struct error *scratch_file_error(int number) NEW_ERROR;
