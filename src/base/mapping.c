#include "base/mapping.h"

#include <sys/mman.h>

void file_mapping_init(struct file_mapping *mapping, int fd, uint64_t size)
{
	void *bytes = size <= SIZE_MAX / 4 ? mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, 0)
					   : MAP_FAILED;

	if (bytes == MAP_FAILED)
		return;
	madvise(bytes, (size_t)size, MADV_SEQUENTIAL);
	*mapping = (struct file_mapping){.bytes = bytes, .size = (size_t)size};
}

void file_mapping_deinit(struct file_mapping *mapping)
{
	if (mapping->bytes)
		munmap((void *)mapping->bytes, mapping->size);
	free(mapping->pins.items);
	*mapping = (struct file_mapping){0};
}

void file_mapping_pin(struct file_mapping *mapping, uint64_t offset, size_t size)
{
	for (uint64_t chunk = offset / MAPPING_CHUNK_BYTES;
	     chunk * MAPPING_CHUNK_BYTES < offset + size; chunk++)
		mapping->pinned_chunks += ARRAY_AT(mapping->pins, chunk)++ == 0;
}

void file_mapping_unpin(struct file_mapping *mapping, uint64_t offset, size_t size)
{
	for (uint64_t chunk = offset / MAPPING_CHUNK_BYTES;
	     chunk * MAPPING_CHUNK_BYTES < offset + size; chunk++) {
		size_t start = (size_t)chunk * MAPPING_CHUNK_BYTES;

		if (--mapping->pins.items[chunk])
			continue;
		mapping->pinned_chunks--;
		madvise((void *)(mapping->bytes + start),
			MIN(MAPPING_CHUNK_BYTES, mapping->size - start), MADV_DONTNEED);
	}
}
