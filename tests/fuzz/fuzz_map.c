// seeds: tests/fuzz/seeds/map/*
#include "model/name_map.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	CLEANUP(name_map_deinit) struct name_map map = {0};
	SCOPED(input) struct input *input = NULL;
	SCOPED(error) struct error *err = input_open(file.path, &input);

	if (!err)
		error_destroy(name_map_read(&map, input));
	MAP_EACH(entry, &map.by_tid) {
		const struct mapped_name *mapped = entry->value;

		if (entry->key > INT32_MAX || !mapped->name.length ||
		    mapped->name.data[mapped->name.length])
			abort();
	}
	return 0;
}
