#include "export/parquet/partition.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "export/parquet/writer.h"

#define FILE_NAME "coresift.parquet"
// Readers skip both of these: they start with a dot, and do not end in ".parquet".
#define BACKUP_NAME ".coresift-replaced"
#define LOCK_NAME ".coresift-lock"

static char *file_path(const struct partition *partition, const char *table)
{
	return xformat("%s/%s%s/" FILE_NAME, partition->root, table, partition->labels->path.data);
}

// The folder of a file, followed by `name`.
static char *beside(const struct partition_file *file, const char *name)
{
	return xformat("%.*s%s", (int)(strlen(file->path) - strlen(FILE_NAME)), file->path, name);
}

static struct error *check_labels(const struct partition *partition)
{
	SCOPED_FREE char *folder = xformat("%s/" SEAL_TABLE, partition->root);

	return labels_check_folder(partition->labels, folder);
}

struct error *partition_init(struct partition *partition, const char *root,
			     const struct labels *labels)
{
	struct stat status;

	partition->root = root;
	partition->labels = labels;
	if (!strcmp(root, "-") || (!stat(root, &status) && !S_ISDIR(status.st_mode)))
		return error_remedy(error_create(ERR_USAGE, "'%s' is not a folder", root),
				    "A Parquet export is a folder for each table. Name a folder "
				    "with -o; it is created if need be.");
	return check_labels(partition);
}

void partition_deinit(struct partition *partition)
{
	ARRAY_EACH(file, partition->files) {
		output_destroy(file->output);
		free(file->path);
	}
	free(partition->files.items);
}

bool partition_has(const struct partition *partition, const char *table)
{
	SCOPED_FREE char *path = file_path(partition, table);

	ARRAY_EACH(file, partition->files)
		if (!strcmp(file->path, path))
			return true;
	return false;
}

static struct partition_file *add_file(struct partition *partition, const char *table)
{
	ARRAY_PUSH(partition->files, (struct partition_file){file_path(partition, table),
							     !strcmp(table, SEAL_TABLE)});
	return &partition->files.items[partition->files.count - 1];
}

// The nearest folder at or above `path` that exists, and so is on the same file system.
static char *existing_folder(const char *path)
{
	SCOPED_FREE char *copy = xstrdup(path);
	char *folder = copy;

	while (access(folder, F_OK) && errno == ENOENT && strcmp(folder, ".") != 0)
		folder = dirname(folder);
	return xstrdup(folder);
}

struct error *partition_add(struct partition *partition, const char *table, struct buffer **out)
{
	struct partition_file *file = add_file(partition, table);
	SCOPED_FREE char *folder = existing_folder(partition->root);

	TRY(output_create_in(folder, file->path, &file->output));
	*out = &file->output->buffer;
	return NULL;
}

// Finds the tables that an earlier export had and this one lacks.
static struct error *add_stale_files(struct partition *partition)
{
	CLEANUP(folder_deinit) struct folder root = {0};

	TRY(folder_list(partition->root, &root));
	ARRAY_EACH(entry, root.entries) {
		SCOPED_FREE char *path = file_path(partition, entry->name);

		if (!partition_has(partition, entry->name) && parquet_file_is_ours(path))
			add_file(partition, entry->name);
	}
	return NULL;
}

static struct error *prepare(struct partition_file *file)
{
	SCOPED_FREE char *folder = beside(file, "");
	struct stat status;

	if (!file->output)
		return NULL;
	if (!lstat(file->path, &status) && !parquet_file_is_ours(file->path))
		return error_remedy(
			error_create(ERR_SYSTEM,
				     "'%s' is in the way, and coresift did not write it",
				     file->path),
			"Move it, or export to another folder.");
	TRY(folder_create(folder));
	return output_seal(file->output);
}

// A second name for the old file, by which a commit is undone.
static struct error *back_up(struct partition_file *file)
{
	SCOPED_FREE char *backup = beside(file, BACKUP_NAME);

	unlink(backup); // of a commit that was killed
	file->has_backup = !link(file->path, backup);
	file->is_new = !file->has_backup && errno == ENOENT;
	// A file system without hard links still takes the commit.
	if (file->has_backup || file->is_new || errno == EPERM || errno == EOPNOTSUPP ||
	    errno == ENOSYS)
		return NULL;
	return error_system(errno, file->path, "replace");
}

static struct error *place(struct partition_file *file)
{
	if (file->output)
		TRY(output_commit(file->output));
	else if (unlink(file->path))
		return error_system(errno, file->path, "remove");
	file->placed = true;
	return NULL;
}

static int compare_seal_last(const void *left, const void *right)
{
	const struct partition_file *a = left, *b = right;

	return a->is_seal != b->is_seal ? COMPARE(a->is_seal, b->is_seal)
					: strcmp(a->path, b->path);
}

// Each file is renamed over its predecessor, so a reader finds every table at every moment.
static struct error *swap_files(struct partition *partition)
{
	TRY(check_labels(partition));
	TRY(add_stale_files(partition));
	sort_items(partition->files.items, partition->files.count, sizeof(struct partition_file),
		   compare_seal_last);
	ARRAY_EACH(file, partition->files)
		TRY(prepare(file));
	ARRAY_EACH(file, partition->files)
		TRY(back_up(file));
	ARRAY_EACH(file, partition->files)
		TRY(place(file));
	return NULL;
}

static void undo(struct partition *partition)
{
	ARRAY_EACH(file, partition->files) {
		SCOPED_FREE char *backup = beside(file, BACKUP_NAME);

		if (file->placed && file->has_backup) {
			rename(backup, file->path);
			file->has_backup = false; // if that failed, it is the only copy
		} else if (file->placed && file->is_new) {
			unlink(file->path);
		}
		output_destroy(TAKE(file->output));
	}
}

// Removes the backups, and whichever of the partition's folders are empty.
static void tidy(const struct partition *partition)
{
	ARRAY_EACH(file, partition->files) {
		SCOPED_FREE char *backup = beside(file, BACKUP_NAME);
		char *folder = backup;

		if (file->has_backup)
			unlink(backup);
		for (size_t depth = 0; depth <= partition->labels->keys.count; depth++)
			rmdir(folder = dirname(folder));
	}
}

// The holder removes the file, so whoever waited for it must check that it is still the one.
static struct error *take_lock(const char *path, int *out)
{
	for (;;) {
		int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
		struct stat held, named;

		if (fd < 0)
			return error_system(errno, path, "create");
		if (flock(fd, LOCK_EX) || fstat(fd, &held)) {
			struct error *err = error_system(errno, path, "lock");

			close(fd);
			return err;
		}
		if (!lstat(path, &named) && held.st_ino == named.st_ino) {
			*out = fd;
			return NULL;
		}
		close(fd);
	}
}

struct error *partition_commit(struct partition *partition)
{
	SCOPED_FREE char *lock_path = xformat("%s/" LOCK_NAME, partition->root);
	sigset_t every, before;
	int lock = -1;

	TRY(folder_create(partition->root));
	TRY(take_lock(lock_path, &lock));
	sigfillset(&every);
	pthread_sigmask(SIG_BLOCK, &every, &before);

	struct error *err = swap_files(partition);

	if (err)
		undo(partition);
	tidy(partition);
	unlink(lock_path);
	close(lock);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}
