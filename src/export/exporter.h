// An exporter writes a trace in another tool's format. The folder src/export/NAME exports it from
// exporter.c as `NAME_exporter`, which registers it and makes it a choice of `export --as`.
#pragma once

#include "engine/engine.h"

struct exporter {
	const char *name;
	bool takes_labels;

	// Writes `path`, whole or not at all; "-" is stdout. The caller has checked that it is no
	// input. `job` lacks only its analyses and their argument: the exporter adds its own and
	// calls `engine_run`. The user is shown the warnings and the remarks of `result`.
	struct error *(*run)(struct job job, const char *path, struct result *result);
};

// The `run` of an exporter whose one analysis writes one file. Its argument is that file's buffer.
struct error *exporter_write_file(const struct analysis *capture, struct job job, const char *path,
				  struct result *result) MUST_USE;

// Every exporter, ending in NULL.
extern const struct exporter *const exporters[];

// NULL if there is none of that name.
const struct exporter *exporter_find(const char *name);
