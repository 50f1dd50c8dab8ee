// Files from the debuginfod servers that $DEBUGINFOD_URLS names. The library is loaded only here,
// since it brings libcurl, which would slow every start.
#pragma once

#include "base/error.h"
#include "base/str.h"

enum debuginfod_file { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

struct debuginfod;

struct error *debuginfod_create(struct debuginfod **out) MUST_USE;
void debuginfod_destroy(struct debuginfod *self);

// The path of a build's file in the library's cache, or NULL. The caller frees it.
char *debuginfod_fetch(struct debuginfod *self, struct str build_id, enum debuginfod_file file);

// The errno of the first request that failed other than for want of the file, or 0. `self` may be
// NULL.
int debuginfod_failure(const struct debuginfod *self);
