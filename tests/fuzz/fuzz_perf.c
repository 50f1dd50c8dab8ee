// seeds: tests/fixtures/reported/*.data tests/fixtures/scheduler/*.data.zst
// seeds: tests/fuzz/seeds/perf/* tests/fixtures/profile/faults/*.data.zst
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_analyse(data, size);
	return 0;
}
