#include "base/inflate.h"

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"

struct inflater {
	z_stream zlib;
	ZSTD_DStream *zstd; // NULL for zlib
	uint64_t taken, produced;
	bool wants_huge_window;
	bool complete;
};

enum compression compression_detect(struct str head)
{
	if (str_starts(head, "\x1f\x8b\x08"))
		return COMPRESSION_ZLIB;
	// pzstd starts a file with a skippable frame.
	if (str_starts(head, "\x28\xb5\x2f\xfd") || str_starts(head, "\x50\x2a\x4d\x18"))
		return COMPRESSION_ZSTD;
	return COMPRESSION_NONE;
}

static bool is_too_large(uint64_t packed_bytes, uint64_t unpacked_bytes)
{
	return unpacked_bytes > LIMIT_COMPRESSION_ALLOWANCE &&
	       unpacked_bytes / LIMIT_COMPRESSION_RATIO > packed_bytes;
}

struct error *expansion_check(uint64_t packed_bytes, uint64_t unpacked_bytes)
{
	if (!is_too_large(packed_bytes, unpacked_bytes))
		return NULL;
	return error_remedy(
		error_create(ERR_BAD_DATA,
			     "it unpacks to over %d times its size, which no real trace does",
			     LIMIT_COMPRESSION_RATIO),
		"If you trust it, unpack it first.");
}

struct inflater *inflater_create(enum compression kind)
{
	enum { ZLIB_OR_GZIP = 32 + MAX_WBITS };
	struct inflater *inflater = NEW(struct inflater);

	if (kind == COMPRESSION_ZSTD ? !(inflater->zstd = ZSTD_createDStream())
				     : inflateInit2(&inflater->zlib, ZLIB_OR_GZIP) != Z_OK)
		out_of_memory();
	return inflater;
}

void inflater_destroy(struct inflater *inflater)
{
	if (inflater && inflater->zstd)
		ZSTD_freeDStream(inflater->zstd);
	else if (inflater)
		inflateEnd(&inflater->zlib);
	free(inflater);
}

void inflater_restart(struct inflater *inflater)
{
	if (inflater->zstd)
		ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only);
	else
		inflateReset(&inflater->zlib);
	inflater->complete = false;
}

// Each of these returns the library's complaint, or NULL.
static const char *run_zstd(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	size_t result = ZSTD_decompressStream(inflater->zstd, out, in);

	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		out_of_memory();
	inflater->wants_huge_window =
		ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge;
	if (ZSTD_isError(result))
		return ZSTD_getErrorName(result);
	if (in->pos || out->pos)
		inflater->complete = result == 0;
	return NULL;
}

static const char *run_zlib(struct inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *zlib = &inflater->zlib;

	if (inflater->complete) {
		// Tape blocking pads with zeros, which gzip ignores too.
		while (in->pos < in->size && !((const char *)in->src)[in->pos])
			in->pos++;
		if (in->pos || !in->size)
			return NULL;
		inflateReset(zlib);
	}
	zlib->next_in = in->src;
	zlib->avail_in = (uInt)in->size;
	zlib->next_out = out->dst;
	zlib->avail_out = (uInt)out->size;

	int result = inflate(zlib, Z_NO_FLUSH);

	if (result == Z_MEM_ERROR)
		out_of_memory();
	in->pos = in->size - zlib->avail_in;
	out->pos = out->size - zlib->avail_out;
	inflater->complete = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return zlib->msg ? zlib->msg : zError(result);
}

struct error *inflater_run(struct inflater *inflater, struct str *packed, void *into, size_t room,
			   size_t *wrote)
{
	ZSTD_inBuffer in = {packed->data, MIN(packed->length, UINT_MAX), 0};
	ZSTD_outBuffer out = {into, MIN(room, UINT_MAX), 0};
	const char *complaint =
		inflater->zstd ? run_zstd(inflater, &in, &out) : run_zlib(inflater, &in, &out);

	*packed = str_skip(*packed, in.pos);
	*wrote = out.pos;
	inflater->taken += in.pos;
	inflater->produced += out.pos;
	if (inflater->wants_huge_window)
		return error_remedy(
			error_create(ERR_BAD_DATA,
				     "it needs a zstd window of over 128 MB, which is the limit"),
			"If you trust it, unpack it first: zstd -d --long=31");
	TRY(expansion_check(inflater->taken, inflater->produced));
	if (complaint)
		return error_create(ERR_BAD_DATA, "the compressed data is damaged (%s)", complaint);
	return NULL;
}

bool inflater_is_complete(const struct inflater *inflater)
{
	return inflater->complete;
}

bool inflater_hit_limit(const struct inflater *inflater)
{
	return inflater->wants_huge_window || is_too_large(inflater->taken, inflater->produced);
}
