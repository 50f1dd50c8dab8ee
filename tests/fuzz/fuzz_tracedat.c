// seeds: tests/fixtures/trace-dat/version7-zstd.dat tests/fuzz/seeds/tracedat/*
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_analyse(data, size);
	return 0;
}
