#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/fatal.h"

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct folder_entry *)a)->name,
		      ((const struct folder_entry *)b)->name);
}

static bool is_regular(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_real_folder(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *folder_list(const char *path, struct folder *out)
{
	DIR *dir = opendir(path);
	const char *slash = str_ends(str_from(path), "/") ? "" : "/";
	struct folder folder = {0};

	if (!dir) {
		fatal_if_exhausted(errno);
		return error_system(errno, path, "list");
	}
	for (const struct dirent *found; (found = readdir(dir));) {
		struct folder_entry entry = {.path = xformat("%s%s%s", path, slash, found->d_name)};

		entry.name = entry.path + strlen(path) + strlen(slash);
		entry.is_folder = is_real_folder(entry.path);
		if (entry.name[0] != '.' && (entry.is_folder || is_regular(entry.path)))
			ARRAY_PUSH(folder.entries, entry);
		else
			free(entry.path);
	}
	closedir(dir);
	sort_items(folder.entries.items, folder.entries.count, sizeof(struct folder_entry),
		   compare_entries);
	*out = folder;
	return NULL;
}

void folder_deinit(struct folder *folder)
{
	ARRAY_EACH(entry, folder->entries)
		free(entry->path);
	free(folder->entries.items);
	*folder = (struct folder){0};
}

bool folder_has_file(const char *folder, const char *name)
{
	SCOPED_FREE char *path = xformat("%s/%s", folder, name);

	return is_regular(path);
}

struct error *folder_create(const char *path)
{
	size_t length = strlen(path);

	for (size_t end = 1; end <= length; end++) {
		if (end < length && path[end] != '/')
			continue;

		SCOPED_FREE char *folder = str_dup((struct str){path, end});
		struct stat status;

		// Looking only afterwards lets two processes create one folder at once.
		int failure = mkdir(folder, 0777) ? errno : 0;

		if (failure && (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode)))
			return error_system(failure, folder, "create the folder");
	}
	return NULL;
}
