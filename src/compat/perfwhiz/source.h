// A cdict's rows as both tools read them: found by perfwhiz's rule for names, and renamed by a map.
#pragma once

#include "model/name_map.h"
#include "readers/cdict/rows.h"

// Starts zeroed.
struct source {
	char *path;
	struct cdict_rows *rows;
	const struct name_map *map;
};

void source_deinit(struct source *source);

// `name` less its ending .cdict, if it has that.
struct str cdict_stem(const char *name);

// `name` with that ending. The caller frees it.
char *cdict_path(const char *name);

// Reads the file of --map, if `path` is not NULL.
struct error *source_read_map(struct name_map *map, const char *path) MUST_USE;

// Borrows the map.
struct error *source_open(struct source *source, const char *name, const struct name_map *map)
	MUST_USE;

// As `cdict_rows_next`.
struct error *source_next(struct source *source, struct cdict_row **row) MUST_USE;

// Writes the cdict `from` as `to`, renamed and in the new format. They may be the same.
struct error *source_rewrite(const char *from, const char *to, const struct name_map *map) MUST_USE;
