// seeds: tests/fixtures/profile/opreport.txt tests/fuzz/seeds/opreport/*
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_analyse(data, size);
	return 0;
}
