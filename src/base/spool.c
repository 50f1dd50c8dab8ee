#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/input.h"
#include "base/output.h"

void spool_deinit(struct spool *spool)
{
	if (spool->has_file)
		close(spool->fd);
	buffer_deinit(&spool->pending);
	buffer_deinit(&spool->block);
}

// In the file, each block follows its length.
struct error *spool_spill(struct spool *spool)
{
	size_t length = spool->pending.length;

	if (!spool->has_file)
		TRY(scratch_file_open(&spool->fd));
	spool->has_file = true;

	int failure = write_all(spool->fd, &length, sizeof(length));

	if (failure || (failure = write_all(spool->fd, spool->pending.data, length)))
		return scratch_file_error(failure);
	spool->file_size += sizeof(length) + length;
	spool->pending.length = 0;
	return NULL;
}

static struct error *read_back(struct spool *spool, void *into, size_t count)
{
	size_t got;
	int failure = read_all_at(spool->fd, spool->read_at, into, count, &got);

	spool->read_at += count;
	return failure || got < count ? scratch_file_error(failure ? failure : EIO) : NULL;
}

struct error *spool_next(struct spool *spool, struct str *records)
{
	size_t length;

	if (spool->read_at >= spool->file_size) {
		buffer_reserve(&spool->pending, SPOOL_SLACK);
		*records = spool->is_drained ? STR("") : buffer_view(&spool->pending);
		spool->is_drained = true;
		return NULL;
	}
	TRY(read_back(spool, &length, sizeof(length)));
	TRY(read_back(spool, buffer_reserve(&spool->block, length + SPOOL_SLACK), length));
	*records = (struct str){spool->block.data, length};
	return NULL;
}

struct error *spool_drain(struct spool *spool, struct buffer *out)
{
	for (struct str records = STR("");; buffer_str(out, records)) {
		TRY(spool_next(spool, &records));
		if (!records.length)
			return NULL;
	}
}
