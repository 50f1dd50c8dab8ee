// A file mapped for reading, of which only the parts in use stay in memory. It spares the copy that
// read() makes, which is half of all the time for a large recording.
//
// The bytes can change, if someone writes to the file, so memory safety must not rest on reading
// the same value twice. If the file shrinks, reading raises SIGBUS, which main() reports.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

// The most that the kernel maps at one fault.
enum { MAPPING_CHUNK_BYTES = 2 << 20 };

// Up to so many stay in memory, unless more are pinned.
enum { MAPPING_RESIDENT_CHUNKS = 7 };

// Starts zeroed, with `bytes` NULL.
struct file_mapping {
	const uint8_t *bytes;
	size_t size;
	ARRAY(uint32_t) pins; // by chunk
	size_t pinned_chunks;
	size_t first_idle, idle_chunks; // a row of chunks that are in memory without a pin
};

// Leaves `bytes` NULL where the file cannot be mapped; it can still be read.
void file_mapping_init(struct file_mapping *mapping, int fd, uint64_t size);
void file_mapping_deinit(struct file_mapping *mapping);

// A chunk leaves memory soon after its last pin goes. `size` is not zero.
void file_mapping_pin(struct file_mapping *mapping, uint64_t offset, size_t size);
void file_mapping_unpin(struct file_mapping *mapping, uint64_t offset, size_t size);
