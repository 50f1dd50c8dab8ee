#include "readers/cdict/writer.h"

#define ZLIB_CONST
#include <mpack.h>
#include <zlib.h>

void cdict_writer_deinit(struct cdict_writer *writer)
{
	for (size_t i = 0; i < CDICT_COLUMNS; i++)
		spool_deinit(&writer->columns[i]);
}

static void put_token(struct buffer *out, mpack_token_t token)
{
	mpack_tokbuf_t state = MPACK_TOKBUF_INITIAL_VALUE;
	size_t room = MPACK_MAX_TOKEN_LEN;
	char *at = buffer_reserve(out, room);

	mpack_write(&state, &at, &room, &token);
	out->length += MPACK_MAX_TOKEN_LEN - room;
}

static void put_cell(struct buffer *out, struct cdict_cell cell)
{
	if (cell.text.data) {
		put_token(out, mpack_pack_str((mpack_uint32_t)cell.text.length));
		buffer_str(out, cell.text);
	} else {
		put_token(out,
			  cell.number == UNKNOWN ? mpack_pack_nil() : mpack_pack_sint(cell.number));
	}
}

struct error *cdict_writer_add(struct cdict_writer *writer, const struct cdict_row *row)
{
	if (writer->rows == UINT32_MAX)
		return error_remedy(error_create(ERR_NO_ANSWER, "a cdict cannot hold so many rows"),
				    "Export a part of the trace with --from and --to.");
	writer->rows++;
	for (size_t i = 0; i < CDICT_COLUMNS; i++) {
		put_cell(&writer->columns[i].pending, row->cells[i]);
		TRY(spool_end_record(&writer->columns[i]));
	}
	return NULL;
}

static void deflate_into(z_stream *stream, struct str bytes, int flush, struct buffer *out)
{
	enum { STEP_BYTES = 32 << 10 };

	stream->next_in = (const Bytef *)bytes.data;
	stream->avail_in = (uInt)bytes.length;
	do {
		stream->next_out = (Bytef *)buffer_reserve(out, STEP_BYTES);
		stream->avail_out = STEP_BYTES;
		deflate(stream, flush);
		out->length += STEP_BYTES - stream->avail_out;
	} while (!stream->avail_out);
}

static void deflater_deinit(z_stream *stream)
{
	deflateEnd(stream);
}

struct error *cdict_writer_finish(struct cdict_writer *writer, struct buffer *out)
{
	enum { QUICK_LEVEL = 2 };
	CLEANUP(deflater_deinit) z_stream stream = {0};
	SCOPED_BUFFER struct buffer heading = {0};

	if (deflateInit(&stream, QUICK_LEVEL) != Z_OK)
		out_of_memory();
	put_token(&heading, mpack_pack_map(CDICT_COLUMNS));
	for (size_t i = 0; i < CDICT_COLUMNS; i++) {
		put_cell(&heading, cdict_text(str_from(cdict_column_names[i])));
		put_token(&heading, mpack_pack_array(writer->rows));
		for (struct str bytes = buffer_view(&heading); bytes.length;) {
			deflate_into(&stream, bytes, Z_NO_FLUSH, out);
			TRY(spool_next(&writer->columns[i], &bytes));
		}
		heading.length = 0;
	}
	deflate_into(&stream, STR(""), Z_FINISH, out);
	return NULL;
}
