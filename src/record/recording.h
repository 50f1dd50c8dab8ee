// A new recording never costs an earlier one.
#pragma once

#include "base/error.h"

// Refuses a path that is, or names, anything but a regular file.
struct error *recording_check_path(const char *path) MUST_USE;

// Moves what is at `path` to the first free name of PATH.old, PATH.old.2 and so on, and its map of
// names along with it. `*kept_as` is that name, which the caller frees; NULL if nothing was there.
struct error *recording_make_way(const char *path, char **kept_as) MUST_USE;
