// seeds: tests/fuzz/seeds/perfcap_config/*
#include "compat/perfwhiz/settings.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);
	CLEANUP(perfcap_settings_deinit) struct perfcap_settings settings = {.rc = "given"};

	error_destroy(perfcap_settings_fill(&settings, file.path));
	if (strcmp(settings.rc, "given") != 0 ||
	    (settings.perf && (!*settings.perf || strpbrk(settings.perf, " ;$\"'"))))
		abort();
	return 0;
}
