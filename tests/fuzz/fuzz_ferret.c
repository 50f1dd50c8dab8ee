// seeds: tests/fuzz/seeds/ferret/*
#include "readers/ferret/samples.h"
#include "support/fuzz.h"

// As the drop-ins read: strictly, and without asking whether the text is a ferret trace.
static void read_strictly(const char *path, int version)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer upgraded = {0};
	CLEANUP(ferret_deinit) struct ferret ferret = {.version = version, .upgraded = &upgraded};
	SCOPED(error) struct error *err = input_open(path, &input);

	lines_init(&ferret.lines, input);
	for (bool found = true; found && !err;)
		err = ferret_next(&ferret, &found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);

	read_strictly(file.path, 1);
	read_strictly(file.path, 2);
	fuzz_analyse_path(file.path, NULL);
	return 0;
}
