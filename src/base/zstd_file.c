#include "base/zstd_file.h"

#define ZSTD_STATIC_LINKING_ONLY // for the names of two parameters, which any libzstd may refuse
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/inflate.h"
#include "base/output.h"
#include "base/pipeline.h"

enum {
	LEAST_BYTES = 2 * MAPPING_CHUNK_BYTES,
	STEPS = 8,
	STEP_BYTES = 1 << 20,
	PACKED_BYTES = 256 << 10,

	// Around the bytes that are being checksummed, so much is in memory. A match may fetch more
	// again, from as far back as the largest window.
	AHEAD_BYTES = (STEPS + 3) * STEP_BYTES,
	BEHIND_BYTES = 4 << 20,
	LARGEST_WINDOW_BYTES = 1 << ZSTD_WINDOWLOG_LIMIT_DEFAULT,

	RESERVED_AT_ONCE = 64 << 20,
};

// Of a frame; see RFC 8878.
enum { DESCRIPTOR_AT = 4, HAS_CHECKSUM = 4, CHECKSUM_BYTES = 4 };

struct step {
	size_t end; // in the output
	enum { STEP_GOES_ON, STEP_ENDS_FILE, STEP_FAILED } outcome;
};

struct frame {
	const struct input *packed;
	uint64_t read_bytes;
	char buffer[PACKED_BYTES];
	struct str left; // of the buffer

	int fd;
	size_t reserved_bytes;
	ZSTD_DStream *zstd;
	ZSTD_outBuffer out;
	size_t wanted; // the input that zstd needs for one more block; 0 at the end
	struct step steps[STEPS];
};

static bool read_at(const struct input *packed, uint64_t offset, void *into, size_t count,
		    size_t *got)
{
	SCOPED(error) struct error *err = input_read_at(packed, offset, into, count, got);

	return !err && *got;
}

static bool refill(struct frame *frame)
{
	frame->left.data = frame->buffer;
	if (!read_at(frame->packed, frame->read_bytes, frame->buffer, PACKED_BYTES,
		     &frame->left.length))
		return false;
	frame->read_bytes += frame->left.length;
	return true;
}

// Given more input, zstd would go on for as long as that lasts.
static bool unpack_block(struct frame *frame)
{
	if (!frame->left.length && !refill(frame))
		return false;

	ZSTD_inBuffer in = {frame->left.data, MIN(frame->left.length, frame->wanted), 0};

	frame->wanted = ZSTD_decompressStream(frame->zstd, &frame->out, &in);
	frame->left = str_skip(frame->left, in.pos);
	return !ZSTD_isError(frame->wanted);
}

// A full disk is then an error here, and not a SIGBUS. The stated size may be a lie, so this stays
// only a little ahead.
static bool reserve_room(struct frame *frame)
{
	size_t from = frame->reserved_bytes;

	if (from >= MIN(frame->out.pos + AHEAD_BYTES, frame->out.size))
		return true;
	frame->reserved_bytes = MIN(from + RESERVED_AT_ONCE, frame->out.size);
	return !fallocate(frame->fd, 0, (off_t)from, (off_t)(frame->reserved_bytes - from));
}

static bool unpack_step(void *self, size_t slot)
{
	struct frame *frame = self;
	bool is_sound = reserve_room(frame);

	for (size_t start = frame->out.pos;
	     is_sound && frame->wanted && frame->out.pos - start < STEP_BYTES;)
		is_sound = unpack_block(frame);

	uint64_t taken = frame->read_bytes - frame->left.length;
	SCOPED(error) struct error *too_large = expansion_check(taken, frame->out.pos);

	is_sound &= !too_large && (frame->wanted || (taken == input_size(frame->packed) &&
						     frame->out.pos == frame->out.size));
	frame->steps[slot] = (struct step){frame->out.pos, !is_sound       ? STEP_FAILED
							   : frame->wanted ? STEP_GOES_ON
									   : STEP_ENDS_FILE};
	return frame->steps[slot].outcome == STEP_GOES_ON;
}

// Gives advice about the whole chunks from `*done` up to `end`, and so many bytes before them. It
// changes only speed and memory.
static void advise_up_to(char *bytes, size_t *done, size_t end, size_t again, int advice)
{
	size_t start = *done - MIN(*done, again);

	end -= end % MAPPING_CHUNK_BYTES;
	if (end > *done)
		madvise(bytes + start, end - start, advice);
	*done = end;
}

static bool ends_with(const struct input *packed, uint32_t checksum)
{
	uint8_t bytes[CHECKSUM_BYTES] = {0};
	size_t got;

	return read_at(packed, input_size(packed) - sizeof(bytes), bytes, sizeof(bytes), &got) &&
	       load_u32(bytes, HOST_IS_BIG_ENDIAN) == checksum;
}

static bool unpack_frame(struct frame *frame, char *bytes, size_t size)
{
	static const struct pipeline_stages stages = {STEPS, .lead_in = 1, unpack_step};
	const bool has_checksum = frame->buffer[DESCRIPTOR_AT] & HAS_CHECKSUM;
	XXH64_state_t *hash = XXH64_createState();
	struct step step = {0};
	struct pipeline pipeline;

	if (!hash)
		out_of_memory();
	XXH64_reset(hash, 0);
	frame->out = (ZSTD_outBuffer){bytes, size, 0};
	pipeline_init(&pipeline, &stages, frame, false, NULL);
	for (size_t start = 0, ready = 0, dropped = 0; step.outcome == STEP_GOES_ON;
	     start = step.end) {
		size_t ahead = pipeline_is_alone(&pipeline) ? 3 * STEP_BYTES : AHEAD_BYTES;

		advise_up_to(bytes, &ready, MIN(start + ahead, size), 0, MADV_POPULATE_WRITE);
		advise_up_to(bytes, &dropped, start - MIN(start, BEHIND_BYTES),
			     LARGEST_WINDOW_BYTES, MADV_DONTNEED);
		step = frame->steps[pipeline_next(&pipeline)];
		if (has_checksum)
			XXH64_update(hash, bytes + start, step.end - start);
	}
	pipeline_stop(&pipeline);

	uint32_t checksum = (uint32_t)XXH64_digest(hash);

	XXH64_freeState(hash);
	return step.outcome == STEP_ENDS_FILE &&
	       (!has_checksum || ends_with(frame->packed, checksum));
}

static long page_faults(void)
{
	struct rusage usage = {0};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

// In single pages, a file is filled half as fast through a mapping as by write().
static bool gets_large_folios(char *bytes, size_t size)
{
	enum { LEAST_FOLIO_PAGES = 16 };
	long before = page_faults();

	return !madvise(bytes, size, MADV_HUGEPAGE) &&
	       !madvise(bytes, MAPPING_CHUNK_BYTES, MADV_POPULATE_WRITE) &&
	       page_faults() - before <= MAPPING_CHUNK_BYTES / getpagesize() / LEAST_FOLIO_PAGES;
}

static bool unpack_mapped(struct frame *frame, size_t size)
{
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, frame->fd, 0);

	if (bytes == MAP_FAILED)
		return false;
	if (!(frame->zstd = ZSTD_createDStream()))
		out_of_memory();
	frame->wanted = ZSTD_initDStream(frame->zstd);

	bool is_whole =
		gets_large_folios(bytes, size) &&
		!ZSTD_isError(ZSTD_DCtx_setParameter(frame->zstd, ZSTD_d_stableOutBuffer, 1)) &&
		!ZSTD_isError(ZSTD_DCtx_setParameter(frame->zstd, ZSTD_d_forceIgnoreChecksum, 1)) &&
		unpack_frame(frame, bytes, size);

	ZSTD_freeDStream(frame->zstd);
	munmap(bytes, size);
	return is_whole;
}

int zstd_file_unpack(const struct input *packed, uint64_t *size)
{
	SCOPED_FREE struct frame *frame = NEW(struct frame);

	frame->packed = packed;
	if (!refill(frame))
		return -1;

	// An unknown size is told by a huge number.
	uint64_t stated = ZSTD_getFrameContentSize(frame->left.data, frame->left.length);

	if (stated < LEAST_BYTES || stated > SIZE_MAX / 4)
		return -1;

	SCOPED(error) struct error *err = scratch_file_open(&frame->fd);

	if (err)
		return -1;
	if (ftruncate(frame->fd, (off_t)stated) || !unpack_mapped(frame, (size_t)stated)) {
		close(frame->fd);
		return -1;
	}
	*size = stated;
	return frame->fd;
}
