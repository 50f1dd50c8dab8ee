// The input is what a cdict holds inside its zlib stream, whose checksum would stop every mutation.
// seeds: tests/fuzz/seeds/cdict/*
#include <zlib.h>

#include "engine/engine.h"
#include "export/cdict/capture.h"
#include "readers/cdict/rows.h"
#include "support/fuzz.h"

// Whatever is exported must be readable again.
static void check_export(const char *path)
{
	CLEANUP(result_deinit) struct result result = {0};
	SCOPED_BUFFER struct buffer cdict = {0};
	struct job job = {.path = path,
			  .analyses = (const struct analysis *const[]){&cdict_capture, NULL},
			  .argument = &(struct cdict_request){&cdict}};
	SCOPED(error) struct error *err = engine_run(&job, &result);

	if (err)
		return;

	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(cdict.data, cdict.length);
	SCOPED(input) struct input *input = NULL;
	SCOPED(cdict_rows) struct cdict_rows *rows = NULL;

	if (input_open(file.path, &input) || cdict_rows_create(input, &rows) ||
	    cdict_rows_are_cut(rows))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uLongf packed_size = compressBound(size);
	SCOPED_FREE Bytef *packed = xrealloc(NULL, packed_size, 1);

	if (compress2(packed, &packed_size, data, size, Z_NO_COMPRESSION) != Z_OK)
		abort();

	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(packed, packed_size);

	fuzz_analyse_path(file.path, NULL);
	check_export(file.path);
	return 0;
}
