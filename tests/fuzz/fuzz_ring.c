// seeds: tests/fuzz/seeds/ring/*
#include <unistd.h>

#include "record/ring.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(fuzz_file_close) struct fuzz_file stream = fuzz_file_open(data, size);
	CLEANUP(fuzz_file_close) struct fuzz_file saved = fuzz_file_open("", 0);
	CLEANUP(ring_deinit) struct ring ring = {1 << 20};
	SCOPED(error) struct error *err = NULL;

	lseek(stream.fd, 0, SEEK_SET);
	for (bool at_end = false; !err && !at_end;)
		err = ring_read(&ring, stream.fd, &at_end);
	ring_forget(&ring, ring.newest_ns / 2);
	if (ring_write(&ring, ring.settled_ns, saved.fd, size % 2, STR_UNKNOWN))
		abort();
	return 0;
}
