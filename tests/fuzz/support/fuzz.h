// What the fuzz targets share. A target names its seeds, as patterns from the repository's root, in
// lines that start with "// seeds: ". Inputs that once failed are kept in tests/fuzz/inputs/NAME.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/options.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// The bytes as a file in memory, which has a path until `fuzz_file_close`.
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_open(const void *data, size_t size);
void fuzz_file_close(struct fuzz_file *file);

// Runs every analysis that the trace can answer, and renders the result in every format.
// `options` may be NULL.
void fuzz_analyse_path(const char *path, const struct options *options);
void fuzz_analyse(const void *data, size_t size);
