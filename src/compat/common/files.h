// What the drop-ins share in reading and writing files.
#pragma once

#include "base/output.h"

// The caller frees the result. An empty folder is the current one.
char *path_join(const char *folder, const char *name);

// The folder that holds `path`. The caller frees it.
char *path_folder(const char *path);

bool path_exists(const char *path);
bool path_is_folder(const char *path);

// Makes what `name` holds from `start` on fit into a file's name, by turning '/' and control
// characters into '_'.
void safe_file_name(struct buffer *name, size_t start);

// Hands each line of a config file to `take`, without its end. Errors get the file and the line.
// Such files are mostly found and not named, so only a regular file is read.
struct error *config_read(const char *path, struct error *(*take)(void *self, struct str line),
			  void *self) MUST_USE;

// Splits "key = value" or "key: value", trims both, and takes the value out of its quotes.
bool config_split(struct str line, struct str *key, struct str *value);

// `output_create` for a name that we chose in a folder that may be a stranger's: a link, a pipe or
// a device under that name is replaced, and not written to.
struct error *output_create_inside(const char *path, struct output **out) MUST_USE;
