#include "base/mapping.h"

#include <sys/mman.h>

void file_mapping_init(struct file_mapping *mapping, int fd, uint64_t size)
{
	void *bytes = size <= SIZE_MAX / 4 ? mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0)
					   : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return;
	madvise(bytes, (size_t)size, MADV_SEQUENTIAL);
	// What is not cached yet is then read into large folios, which cost a tenth as much to map.
	madvise(bytes, (size_t)size, MADV_HUGEPAGE);
	*mapping = (struct file_mapping){.bytes = bytes, .size = (size_t)size};
}

void file_mapping_deinit(struct file_mapping *mapping)
{
	if (mapping->bytes)
		munmap((void *)mapping->bytes, mapping->size);
	free(mapping->pins.items);
	*mapping = (struct file_mapping){0};
}

// Each call interrupts the process's other CPUs, so neighbours are dropped together.
static void drop_idle(struct file_mapping *mapping)
{
	size_t start = mapping->first_idle * MAPPING_CHUNK_BYTES;

	if (mapping->idle_chunks)
		madvise((void *)(mapping->bytes + start),
			MIN(mapping->idle_chunks * MAPPING_CHUNK_BYTES, mapping->size - start),
			MADV_DONTNEED);
	mapping->idle_chunks = 0;
}

void file_mapping_pin(struct file_mapping *mapping, uint64_t offset, size_t size)
{
	for (uint64_t chunk = offset / MAPPING_CHUNK_BYTES;
	     chunk * MAPPING_CHUNK_BYTES < offset + size; chunk++)
		mapping->pinned_chunks += ARRAY_AT(mapping->pins, chunk)++ == 0;
	if (mapping->pinned_chunks + mapping->idle_chunks > MAPPING_RESIDENT_CHUNKS)
		drop_idle(mapping);
}

void file_mapping_unpin(struct file_mapping *mapping, uint64_t offset, size_t size)
{
	for (size_t chunk = (size_t)(offset / MAPPING_CHUNK_BYTES);
	     chunk * MAPPING_CHUNK_BYTES < offset + size; chunk++) {
		if (--mapping->pins.items[chunk])
			continue;
		mapping->pinned_chunks--;
		if (chunk != mapping->first_idle + mapping->idle_chunks) {
			drop_idle(mapping);
			mapping->first_idle = chunk;
		}
		mapping->idle_chunks++;
	}
}
