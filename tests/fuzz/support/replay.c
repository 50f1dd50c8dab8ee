// Stands in for libFuzzer: runs the target on each file that the arguments' patterns match.
#include <glob.h>
#include <stdio.h>

#include "base/input.h"
#include "support/fuzz.h"

static struct error *replay(const char *path)
{
	SCOPED(input) struct input *input = NULL;
	SCOPED_BUFFER struct buffer bytes = {0};

	puts(path);
	// A seed is unpacked, as it is for fuzzing; a kept input is replayed as it is.
	TRY(input_open_regular(path, !strstr(path, "/inputs/"), &input));
	TRY(input_read_all(input, SIZE_MAX, &bytes));
	LLVMFuzzerTestOneInput((const uint8_t *)buffer_view(&bytes).data, bytes.length);
	return NULL;
}

int main(int argc, char **argv)
{
	CLEANUP(globfree) glob_t found = {0};

	for (int i = 1; i < argc; i++)
		glob(argv[i], found.gl_pathv ? GLOB_APPEND : 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		SCOPED(error) struct error *err = replay(found.gl_pathv[i]);

		if (err) {
			puts(err->cause);
			return 1;
		}
	}
	printf("%zu inputs replayed\n", found.gl_pathc);
	return found.gl_pathc ? 0 : 1;
}
