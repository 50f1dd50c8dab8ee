// seeds: tests/fuzz/seeds/csv/*
#include "analyses/analysis.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct option_spec *specs = analysis_find("latency")->manual.options;
	CLEANUP(options_deinit) struct options options = {0};
	CLEANUP(fuzz_file_close) struct fuzz_file file = fuzz_file_open(data, size);

	options_set(&options, option_spec_find(specs, STR("histogram")), "");
	fuzz_analyse_path(file.path, &options);
	options_set(&options, option_spec_find(specs, STR("sequence")),
		    "kvm_exit,kvm_entry,sys_exit_ppoll,kvm_exit");
	fuzz_analyse_path(file.path, &options);
	return 0;
}
