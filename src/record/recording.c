#include "record/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/str.h"
#include "record/machine.h"

struct error *recording_check_path(const char *path)
{
	struct stat old;

	if (*path && strcmp(path, "-") != 0 && (lstat(path, &old) || S_ISREG(old.st_mode)))
		return NULL;
	return error_remedy(error_create(ERR_USAGE,
					 "a recording needs a regular file, and '%s' is not one",
					 path),
			    "Name a file with -o.");
}

static bool exists(const char *path)
{
	struct stat unused;

	return !lstat(path, &unused);
}

struct error *recording_make_way(const char *path, char **kept_as)
{
	SCOPED_FREE char *map = xformat("%s.map.csv", path);
	bool has_recording = exists(path), has_map = exists(map);

	// A map without its recording goes too: it would put wrong names on the new one.
	for (unsigned n = 1; has_recording || has_map; n++) {
		SCOPED_FREE char *name =
			n == 1 ? xformat("%s.old", path) : xformat("%s.old.%u", path, n);
		SCOPED_FREE char *name_of_map = xformat("%s.map.csv", name);

		if (exists(name) || exists(name_of_map))
			continue;
		if (has_recording && rename(path, name))
			return error_system(errno, path, "move the earlier recording aside");
		if (has_map && rename(map, name_of_map))
			return error_system(errno, map, "move the earlier names aside");
		*kept_as = has_recording ? TAKE(name) : TAKE(name_of_map);
		break;
	}
	return NULL;
}

struct error *recording_begin(const char *path, char **partial, int *fd)
{
	enum { LEAST_ROOM = 512 << 10 };
	SCOPED_FREE char *name = xformat("%s.part-XXXXXX", path);

	TRY(recording_check_path(path));
	if ((*fd = mkostemp(name, O_CLOEXEC)) < 0)
		return error_system(errno, path, "create");
	*partial = TAKE(name);
	return machine_free_bytes(*fd) < LEAST_ROOM ? error_system(ENOSPC, path, "record") : NULL;
}

struct error *recording_commit(const char *partial, const char *path, char **kept_as)
{
	TRY(recording_make_way(path, kept_as));
	return rename(partial, path) ? error_system(errno, path, "create") : NULL;
}

void recording_give_to_sudoer(const char *path)
{
	uint64_t user, group;

	if (geteuid() || !str_to_uint(str_from(getenv("SUDO_UID")), &user) ||
	    !str_to_uint(str_from(getenv("SUDO_GID")), &group))
		return;

	// Some file systems have no owners, and the file then stays root's.
	UNUSED int failed = lchown(path, (uid_t)user, (gid_t)group);
}
