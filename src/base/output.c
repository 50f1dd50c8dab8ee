#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/intern.h"

// The files that this process has read. Many are named by no option, such as a map beside a trace,
// so only the code that opens them knows them all. Hence this one piece of global state.
static struct intern protected_files;
static pthread_mutex_t protected_files_lock = PTHREAD_MUTEX_INITIALIZER;

// With its time, since the inode of a deleted file is used again.
struct file_identity {
	uint64_t device, inode;
	struct timespec modified;
};

void output_protect(int fd)
{
	struct stat status;

	// The files of /proc are many and empty.
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return;

	struct file_identity file = {status.st_dev, status.st_ino, status.st_mtim};

	pthread_mutex_lock(&protected_files_lock);
	intern_id(&protected_files, (struct str){(const char *)&file, sizeof(file)});
	pthread_mutex_unlock(&protected_files_lock);
}

static struct error *check_unprotected(const struct output *output)
{
	struct stat status;
	uint32_t id;

	if (output->rewrites_input || stat(output->target, &status))
		return NULL;

	struct file_identity file = {status.st_dev, status.st_ino, status.st_mtim};

	pthread_mutex_lock(&protected_files_lock);
	bool was_read =
		intern_find(&protected_files, (struct str){(const char *)&file, sizeof(file)}, &id);
	pthread_mutex_unlock(&protected_files_lock);
	if (!was_read)
		return NULL;
	return error_remedy(error_create(ERR_USAGE,
					 "writing '%s' would overwrite an input of this command",
					 output->name),
			    "Choose another name for the output.");
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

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

// N if `path` leads to /proc/PID/fd/N, as /dev/stderr and /dev/fd/N do; otherwise -1.
static int descriptor_named_by(const char *path)
{
	enum { MOST_LINKS = 40 };
	SCOPED_FREE char *step = xstrdup(path);
	char link[PATH_MAX];
	ssize_t length;

	for (int i = 0; i < MOST_LINKS && (length = readlink(step, link, sizeof(link) - 1)) > 0;
	     i++) {
		SCOPED_FREE char *folder = folder_of(step);
		struct statfs system;
		uint64_t number;

		if (!statfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC &&
		    str_to_uint(str_basename(str_from(step)), &number))
			return (int)number;
		link[length] = '\0';
		free(step);
		step = link[0] == '/' ? xstrdup(link) : xformat("%s/%s", folder, link);
	}
	return -1;
}

// Shares the position of a descriptor that we inherited, and appends to another process's.
static int open_descriptor(int number, const char *path, const struct stat *file)
{
	struct stat own;

	if (fstat(number, &own) || !same_file(&own, file))
		return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	errno = EBADF; // all that we opened ourselves are closed on exec
	return fcntl(number, F_GETFD) & FD_CLOEXEC ? -1 : fcntl(number, F_DUPFD_CLOEXEC, 0);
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
		int descriptor = exists ? descriptor_named_by(path) : -1;

		if (descriptor >= 0)
			fd = open_descriptor(descriptor, path, &old);
		else if (exists && !S_ISREG(old.st_mode))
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
	TRY(check_unprotected(output));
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

	if (number == EMFILE || number == ENFILE)
		return err;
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
