#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/fatal.h"
#include "base/mount.h"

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

void folder_add(struct folder *folder, const char *path, const char *name, bool is_folder)
{
	const char *slash = str_ends(str_from(path), "/") ? "" : "/";

	if (name[0] == '.')
		return;

	char *whole = xformat("%s%s%s", path, slash, name);

	ARRAY_PUSH(folder->entries,
		   (struct folder_entry){whole, whole + strlen(path) + strlen(slash), is_folder});
}

static struct error *list_real(const char *path, struct folder *folder)
{
	DIR *dir = opendir(path);

	if (!dir) {
		fatal_if_exhausted(errno);
		return error_system(errno, path, "list");
	}
	for (const struct dirent *found; (found = readdir(dir));) {
		SCOPED_FREE char *whole = xformat("%s/%s", path, found->d_name);
		bool is_folder = is_real_folder(whole);

		if (is_folder || is_regular(whole))
			folder_add(folder, path, found->d_name, is_folder);
	}
	closedir(dir);
	return NULL;
}

struct error *folder_list(const char *path, struct folder *out)
{
	struct folder folder = {0};

	TRY(mounted_list(path, &folder) ? NULL : list_real(path, &folder));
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

	return mounted_open(path, NULL) || is_regular(path);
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
