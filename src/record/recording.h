// A new recording never costs an earlier one.
#pragma once

#include "base/error.h"

// Refuses a path at which there is anything but a regular file. Even a link is refused: moving it
// aside would surprise, and following it would let another user choose what root replaces.
struct error *recording_check_path(const char *path) MUST_USE;

// Moves what is at `path` to the first free name of PATH.old, PATH.old.2 and so on, and its map of
// names along with it. `*kept_as` is that name, which the caller frees; NULL if nothing was there.
struct error *recording_make_way(const char *path, char **kept_as) MUST_USE;

// Creates the file that becomes `path` once it is whole, for its owner alone. A nearly full disk is
// an error. Whatever is set, even then, the caller must release.
struct error *recording_begin(const char *path, char **partial, int *fd) MUST_USE;

// Gives it its name, after `recording_make_way`.
struct error *recording_commit(const char *partial, const char *path, char **kept_as) MUST_USE;

// perf's files are for their owner alone. Under sudo, this makes that the user who asked, so that
// the commands that follow need no sudo.
void recording_give_to_sudoer(const char *path);
