// What an archive holds, made to look like a folder of the archive's own name: "runs.zip/a/trace".
// All its files lie end to end in one temporary file without a name, so no path in an archive is
// ever created, and nothing is left behind. base/input.h and base/folder.h look here first.
#pragma once

#include "base/folder.h"

struct mount;

// `packed_bytes` is the size of the file that the user gave, by which the limit on expansion goes.
struct error *mount_create(const char *path, uint64_t packed_bytes, struct mount **out) MUST_USE;
void mount_destroy(struct mount *mount);
DEFINE_SCOPED(mount)

// Starts a file. Without a name it is all that there is, and has the mount's own path.
struct error *mount_add_file(struct mount *mount, struct str name) MUST_USE;
struct error *mount_write(struct mount *mount, const void *bytes, size_t count) MUST_USE;

// Why the content ends early, or NULL. The first cause is kept.
void mount_set_damage(struct mount *mount, const char *cause);
const char *mount_damage(const struct mount *mount);

// Makes its files visible, to every thread, until it is destroyed.
void mount_publish(struct mount *mount);

// A stretch of a temporary file. The descriptor is the caller's, and negative if none was left.
struct mounted_file {
	int fd;
	uint64_t offset, size;
};

// False unless the mount is of one file without a name.
bool mount_open_whole(const struct mount *mount, struct mounted_file *out);

// Each is false for a path that no mount has as a file, or as a folder. `out` may be NULL.
bool mounted_open(const char *path, struct mounted_file *out);
bool mounted_list(const char *path, struct folder *out);
