// The entries of a folder, in an order that does not depend on the file system.
#pragma once

#include "base/error.h"
#include "base/str.h"

struct folder_entry {
	char *path;
	const char *name; // the end of `path`
	bool is_folder; // otherwise a regular file
};

struct folder {
	ARRAY(struct folder_entry) entries;
};

// Regular files and folders in byte order, without the names that start with a dot. A link to a
// file counts as that file; a link to a folder is left out, so a walk always ends.
struct error *folder_list(const char *path, struct folder *out) MUST_USE;
void folder_deinit(struct folder *folder);

// For listings that are made elsewhere: adds `name`, which is in the folder `path`.
void folder_add(struct folder *folder, const char *path, const char *name, bool is_folder);

// Whether `folder`/`name` is a regular file.
bool folder_has_file(const char *folder, const char *name);

// Creates a folder and those above it, unless they are there.
struct error *folder_create(const char *path) MUST_USE;
