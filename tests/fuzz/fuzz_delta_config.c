// seeds: tests/fixtures/compat/delta/*/delta_processor.conf
#include "compat/delta/config.h"
#include "model/sequence.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);

	for (int64_t type = 0; type < 2; type++) {
		CLEANUP(delta_config_deinit) struct delta_config config = {0};
		SCOPED(error) struct error *err = delta_config_read(&config, file.path, type);

		if (!err && (config.order.count < 2 || config.order.count > SEQUENCE_MAX_EVENTS))
			abort();
	}
	return 0;
}
