// seeds: tests/fuzz/seeds/archive/*
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_analyse(data, size);
	return 0;
}
