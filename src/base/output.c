#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *folder_of(const char *path)
{
	SCOPED_FREE char *copy = xstrdup(path);

	return xstrdup(dirname(copy));
}

// Gives the file a hidden name beside its target: by creating it, or by linking `unnamed_fd` there.
static int take_temporary_name(struct output *output, int unnamed_fd)
{
	SCOPED_FREE char *unnamed = xformat("/proc/self/fd/%d", unnamed_fd);

	for (unsigned attempt = 0;; attempt++) {
		SCOPED_FREE char *name =
			xformat("%s/.coresift-%d-%u", output->folder, getpid(), attempt);
		int result = unnamed_fd >= 0
				     ? linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW)
				     : open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

		if (result >= 0)
			output->temporary = TAKE(name);
		if (result >= 0 || errno != EEXIST)
			return result;
	}
}

// A file without a name leaves nothing behind, whatever ends the process.
static int open_hidden(struct output *output)
{
	int fd = access("/proc/self/fd", X_OK)
			 ? -1
			 : open(output->folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	return fd >= 0 ? fd : take_temporary_name(output, -1);
}

static int open_replacement(struct output *output, const struct stat *old)
{
	output->target = old ? realpath(output->name, NULL) : xstrdup(output->name);
	if (!output->target)
		return -1;
	output->folder = folder_of(output->target);

	int fd = open_hidden(output);

	if (fd >= 0 && old)
		fchmod(fd, old->st_mode & 0777);
	return fd;
}

struct error *output_create(const char *path, struct output **out)
{
	SCOPED(output) struct output *output = NEW(struct output);
	bool to_stdout = !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
	int fd = STDOUT_FILENO;

	output->name = xstrdup(to_stdout ? "standard output" : path);
	if (!to_stdout) {
		struct stat old;
		bool exists = stat(path, &old) == 0;

		if (exists && !S_ISREG(old.st_mode))
			fd = open(path, O_WRONLY | O_CLOEXEC);
		else
			fd = open_replacement(output, exists ? &old : NULL);
		if (fd < 0)
			return error_system(errno, path, "create");
		output->owns_fd = true;
	}
	output->buffer = buffer_to_file(fd, output->name);
	*out = TAKE(output);
	return NULL;
}

struct error *output_create_in(const char *folder, const char *path, struct output **out)
{
	SCOPED(output) struct output *output = NEW(struct output);

	output->name = xstrdup(path);
	output->target = xstrdup(path);
	output->folder = xstrdup(folder);

	int fd = open_hidden(output);

	if (fd < 0)
		return error_system(errno, folder, "create a file");
	output->owns_fd = true;
	output->buffer = buffer_to_file(fd, output->name);
	*out = TAKE(output);
	return NULL;
}

void output_destroy(struct output *output)
{
	if (!output)
		return;
	if (output->owns_fd)
		close(output->buffer.fd);
	if (output->temporary)
		unlink(output->temporary);
	buffer_deinit(&output->buffer);
	free(output->name);
	free(output->target);
	free(output->temporary);
	free(output->folder);
	free(output);
}

struct error *output_seal(struct output *output)
{
	TRY(buffer_flush(&output->buffer));
	if (!output->target || !output->owns_fd)
		return NULL;
	if (!output->temporary && take_temporary_name(output, output->buffer.fd) < 0)
		return error_system(errno, output->name, "create");
	output->owns_fd = false;
	// A network file system may report a full disk only on closing.
	return close(output->buffer.fd) ? error_system(errno, output->name, "write") : NULL;
}

struct error *output_commit(struct output *output)
{
	TRY(output_seal(output));
	if (output->target && rename(output->temporary, output->target))
		return error_system(errno, output->name, "write");
	free(TAKE(output->temporary));
	return NULL;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

struct error *output_spare_input(const char *output_path, const char *input_path)
{
	struct stat output, input;

	if (!output_path || !input_path || stat(output_path, &output) || !S_ISREG(output.st_mode))
		return NULL;
	if (strcmp(input_path, "-") ? stat(input_path, &input) : fstat(STDIN_FILENO, &input))
		return NULL;

	SCOPED_FREE char *inner = realpath(output_path, NULL);
	SCOPED_FREE char *outer = S_ISDIR(input.st_mode) ? realpath(input_path, NULL) : NULL;
	bool inside =
		inner && outer && str_starts(str_from(inner), outer) && inner[strlen(outer)] == '/';

	if (!inside && !same_file(&output, &input))
		return NULL;
	return error_remedy(error_create(ERR_USAGE, "writing '%s' would overwrite %sthe input '%s'",
					 output_path, inside ? "a file of " : "", input_path),
			    "Choose another name for the output.");
}

static const char *scratch_folder(void)
{
	const char *folder = getenv("TMPDIR");

	return folder && *folder ? folder : "/tmp";
}

struct error *scratch_file_error(int number)
{
	struct error *err = error_system(number, scratch_folder(), "write a temporary file");

	free(err->remedy);
	err->remedy = xstrdup("Set TMPDIR to a folder with room for the unpacked trace.");
	return err;
}

struct error *scratch_file_open(int *fd)
{
	SCOPED_FREE char *name = xformat("%s/coresift-XXXXXX", scratch_folder());
	int opened = mkostemp(name, O_CLOEXEC);

	if (opened < 0)
		return scratch_file_error(errno);
	unlink(name);
	*fd = opened;
	return NULL;
}
