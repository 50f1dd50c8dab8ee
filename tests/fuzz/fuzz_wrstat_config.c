// seeds: tests/fixtures/compat/wrstat/*/t/wrstat.config
#include "compat/wrstat/config.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	CLEANUP(wrstat_config_deinit) struct wrstat_config config = {0};

	error_destroy(wrstat_config_read(&config, file.path));
	ARRAY_EACH(filter, config.sym_filters.texts)
		if (!filter->length || memchr(filter->data, '"', filter->length))
			abort();
	return 0;
}
