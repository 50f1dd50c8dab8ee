// The quick way to unpack a whole zstd file: straight into another that is mapped. The decompressor
// has a core to itself, since a second one gets the fresh pages ready and computes the checksum.
#pragma once

#include "base/input.h"

// `packed` is a regular file. Returns the descriptor of a temporary one, if the input is what the
// zstd program makes of a large file: one sound frame that states its size. For anything else,
// without room, or where the kernel would make this the slower way, it returns -1. Reading the
// input as a stream then works, or tells what is wrong.
int zstd_file_unpack(const struct input *packed, uint64_t *size) MUST_USE;
