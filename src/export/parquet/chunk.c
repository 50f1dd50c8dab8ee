// The numbers of fields and enumerations are those of parquet.thrift.
#include "export/parquet/chunk.h"

#include <zlib.h>

#include "base/escape.h"
#include "export/parquet/encoding.h"

enum physical_type { BOOLEAN = 0, INT64 = 2, DOUBLE = 5, BYTE_ARRAY = 6 };
enum encoding { PLAIN = 0, RLE = 3, DELTA_BINARY_PACKED = 5, RLE_DICTIONARY = 8 };
enum page_type { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { CODEC_ZSTD = 6, REPETITION_OPTIONAL = 1, CONVERTED_UTF8 = 0, LOGICAL_STRING = 1 };

// A row group with a longer least or greatest text goes without them, to keep the footer small.
enum { LONGEST_BOUND = 256 };

static const struct storage {
	enum physical_type type;
	enum encoding encoding;
} storages[] = {
	[COL_ID] = {INT64, RLE_DICTIONARY},
	[COL_COUNT] = {INT64, DELTA_BINARY_PACKED},
	[COL_DURATION] = {INT64, DELTA_BINARY_PACKED},
	[COL_TIME] = {INT64, DELTA_BINARY_PACKED},
	[COL_BOOL] = {BOOLEAN, PLAIN},
	[COL_SHARE] = {DOUBLE, PLAIN},
	[COL_REAL] = {DOUBLE, PLAIN},
	[COL_TEXT] = {BYTE_ARRAY, RLE_DICTIONARY},
	[COL_JSON] = {BYTE_ARRAY, PLAIN}, // hardly two are alike
	[COL_VALUE] = {DOUBLE, PLAIN},
};

void page_compressor_deinit(struct page_compressor *compressor)
{
	ZSTD_freeCCtx(compressor->zstd);
	buffer_deinit(&compressor->body);
	buffer_deinit(&compressor->packed);
}

static void start_group(struct chunk *chunk)
{
	intern_deinit(&chunk->dictionary);
	chunk->pages.length = 0;
	chunk->total_rows = chunk->total_values = chunk->unpacked_bytes = 0;
	chunk->least = INT64_MAX;
	chunk->most = INT64_MIN;
}

void chunk_init(struct chunk *chunk, const struct column *column)
{
	chunk->column = column;
	chunk->storage = &storages[column->type];
	start_group(chunk);
}

void chunk_deinit(struct chunk *chunk)
{
	intern_deinit(&chunk->dictionary);
	buffer_deinit(&chunk->texts);
	buffer_deinit(&chunk->pages);
}

// Turns the bits of a real into an integer of the same order, and back.
static int64_t real_order(int64_t bits)
{
	return bits < 0 ? bits ^ INT64_MAX : bits;
}

static ALWAYS_INLINE uint32_t look_up(struct chunk *chunk, struct str value, uint64_t hint)
{
	uint32_t *recent = &chunk->recent[hint % RECENT_VALUES];

	if (UNLIKELY(*recent >= chunk->dictionary.texts.count ||
		     !str_equal(value, intern_text(&chunk->dictionary, *recent))))
		*recent = intern_id(&chunk->dictionary, value);
	return *recent;
}

// Names that share a start mostly differ in their length or their last byte.
static uint64_t text_hint(struct str text)
{
	const uint8_t *bytes = (const uint8_t *)text.data;

	return text.length ? text.length * 41 + (uint64_t)bytes[text.length / 2] * 11 +
				     bytes[text.length - 1]
			   : 0;
}

static void add_number(struct chunk *chunk, union cell cell)
{
	int64_t order = cell.number;

	if (UNLIKELY(chunk->storage->type == DOUBLE)) {
		cell = CELL_REAL(cell_to_real(chunk->column, cell));
		order = real_order(cell.number);
	} else if (chunk->storage->type == BOOLEAN) {
		order = cell.number = cell.number != 0;
	}
	chunk->least = MIN(chunk->least, order);
	chunk->most = MAX(chunk->most, order);
	if (chunk->storage->encoding == RLE_DICTIONARY)
		cell.number =
			look_up(chunk, (struct str){(const char *)&order, 8}, (uint64_t)order);
	chunk->numbers[chunk->values++] = (uint64_t)cell.number;
}

static void encode_text(struct buffer *out, struct str text)
{
	encode_fixed(out, text.length, 4);
	buffer_str(out, text);
}

size_t chunk_add(struct chunk *chunk, union cell cell)
{
	bool present = !cell_is_null(chunk->column, cell);
	size_t known = chunk->dictionary.texts.count;

	chunk->levels[chunk->rows++] = present;
	if (!present)
		return 0;
	if (chunk->storage->type != BYTE_ARRAY) {
		add_number(chunk, cell);
		return 0;
	}
	if (chunk->storage->encoding == PLAIN) {
		encode_text(&chunk->texts, cell.text);
		chunk->values++;
		return cell.text.length;
	}
	chunk->numbers[chunk->values++] = look_up(chunk, cell.text, text_hint(cell.text));
	return chunk->dictionary.texts.count > known ? cell.text.length : 0;
}

static struct str compress_body(struct page_compressor *compressor)
{
	enum { LEVEL = 1 };
	size_t room = ZSTD_compressBound(compressor->body.length);
	char *packed = buffer_reserve(&compressor->packed, room);

	if (!compressor->zstd && !(compressor->zstd = ZSTD_createCCtx()))
		out_of_memory();

	size_t size = ZSTD_compressCCtx(compressor->zstd, packed, room, compressor->body.data,
					compressor->body.length, LEVEL);

	if (ZSTD_isError(size)) // with enough room, nothing else can go wrong
		out_of_memory();
	return (struct str){packed, size};
}

// Appends the compressor's body to `out` as a page, and empties it.
static void write_page(struct chunk *chunk, struct page_compressor *compressor, enum page_type type,
		       size_t count, struct buffer *out)
{
	struct str packed = compress_body(compressor);
	struct thrift header = {out};
	size_t start = out->length;

	thrift_i32(&header, 1, type);
	thrift_i32(&header, 2, (int64_t)compressor->body.length);
	thrift_i32(&header, 3, (int64_t)packed.length);
	thrift_i32(&header, 4, (int32_t)crc32_z(0, (const Bytef *)packed.data, packed.length));

	struct thrift detail = thrift_struct(&header, type == DATA_PAGE ? 5 : 7);

	thrift_i32(&detail, 1, (int64_t)count);
	thrift_i32(&detail, 2, type == DATA_PAGE ? chunk->storage->encoding : PLAIN);
	if (type == DATA_PAGE) {
		thrift_i32(&detail, 3, RLE); // of the definition levels
		thrift_i32(&detail, 4, RLE); // of the repetition levels
	}
	thrift_end(&detail);
	thrift_end(&header);
	chunk->unpacked_bytes += (int64_t)(out->length - start + compressor->body.length);
	buffer_str(out, packed);
	compressor->body.length = 0;
}

static void encode_values(struct chunk *chunk, struct buffer *out)
{
	if (chunk->storage->encoding == RLE_DICTIONARY) {
		unsigned width = 1;

		// No index then straddles two bytes, which would hide its repeats from zstd.
		while (width < 32 && chunk->dictionary.texts.count > 1UL << width)
			width *= 2;
		buffer_char(out, (char)width);
		encode_hybrid(out, chunk->numbers, chunk->values, width);
	} else if (chunk->storage->encoding == DELTA_BINARY_PACKED) {
		encode_deltas(out, chunk->numbers, chunk->values);
	} else if (chunk->storage->type == BOOLEAN) {
		encode_bits(out, chunk->numbers, chunk->values, 1);
	} else if (chunk->storage->type == DOUBLE) {
		for (size_t i = 0; i < chunk->values; i++)
			encode_fixed(out, chunk->numbers[i], 8);
	} else {
		buffer_write(out, chunk->texts.data, chunk->texts.length);
	}
}

void chunk_end_page(struct chunk *chunk, struct page_compressor *compressor)
{
	SCOPED_BUFFER struct buffer levels = {0};

	if (!chunk->rows)
		return;
	encode_hybrid(&levels, chunk->levels, chunk->rows, 1);
	encode_text(&compressor->body, buffer_view(&levels));
	encode_values(chunk, &compressor->body);
	write_page(chunk, compressor, DATA_PAGE, chunk->rows, &chunk->pages);
	chunk->total_rows += (int64_t)chunk->rows;
	chunk->total_values += (int64_t)chunk->values;
	chunk->rows = chunk->values = chunk->texts.length = 0;
}

// The least and the greatest value as the statistics hold them.
struct bounds {
	struct buffer least, most;
	bool known;
};

static void bounds_deinit(struct bounds *bounds)
{
	buffer_deinit(&bounds->least);
	buffer_deinit(&bounds->most);
}

static void bound_by_text(struct bounds *bounds, struct str text)
{
	if (!bounds->known || str_compare(text, buffer_view(&bounds->least)) < 0) {
		bounds->least.length = 0;
		buffer_str(&bounds->least, text);
	}
	if (str_compare(text, buffer_view(&bounds->most)) > 0) {
		bounds->most.length = 0;
		buffer_str(&bounds->most, text);
	}
	bounds->known = true;
}

static void bound_by_numbers(struct bounds *bounds, const struct chunk *chunk)
{
	size_t size = chunk->storage->type == BOOLEAN ? 1 : 8;
	int64_t least = chunk->least, most = chunk->most;

	// The format wants a zero to be -0.0 as the least and +0.0 as the greatest.
	if (chunk->storage->type == DOUBLE) {
		least = real_order(least == 0 ? -1 : least);
		most = real_order(most == -1 ? 0 : most);
	}
	encode_fixed(&bounds->least, (uint64_t)least, size);
	encode_fixed(&bounds->most, (uint64_t)most, size);
	bounds->known = chunk->total_values > 0;
}

// Names may hold any bytes, and readers refuse what is not UTF-8. Mending them here does it once.
static void encode_dictionary(const struct chunk *chunk, struct buffer *out, struct bounds *bounds)
{
	SCOPED_BUFFER struct buffer valid = {0};

	ARRAY_EACH(entry, chunk->dictionary.texts) {
		if (chunk->storage->type == INT64) {
			encode_fixed(out, *(const uint64_t *)(const void *)entry->data, 8);
			continue;
		}
		valid.length = 0;
		escape_utf8(&valid, *entry);
		encode_text(out, buffer_view(&valid));
		bound_by_text(bounds, buffer_view(&valid));
	}
}

static void write_statistics(const struct chunk *chunk, struct bounds *bounds, struct thrift stats)
{
	thrift_i64(&stats, 3, chunk->total_rows - chunk->total_values);
	if (bounds->known && MAX(bounds->least.length, bounds->most.length) <= LONGEST_BOUND) {
		thrift_binary(&stats, 5, buffer_view(&bounds->most));
		thrift_binary(&stats, 6, buffer_view(&bounds->least));
	}
	thrift_end(&stats);
}

static void write_metadata(const struct chunk *chunk, struct bounds *bounds, int64_t offset,
			   int64_t dictionary_bytes, struct thrift meta)
{
	thrift_i32(&meta, 1, chunk->storage->type);
	thrift_list(&meta, 2, THRIFT_I32, dictionary_bytes ? 3 : 2);
	if (dictionary_bytes)
		varint_write_signed(meta.out, PLAIN);
	varint_write_signed(meta.out, RLE);
	varint_write_signed(meta.out, chunk->storage->encoding);
	thrift_list(&meta, 3, THRIFT_BINARY, 1);
	thrift_binary_item(meta.out, str_from(chunk->column->name));
	thrift_i32(&meta, 4, CODEC_ZSTD);
	thrift_i64(&meta, 5, chunk->total_rows);
	thrift_i64(&meta, 6, chunk->unpacked_bytes);
	thrift_i64(&meta, 7, dictionary_bytes + (int64_t)chunk->pages.length);
	thrift_i64(&meta, 9, offset + dictionary_bytes); // the first data page
	if (dictionary_bytes)
		thrift_i64(&meta, 11, offset);
	write_statistics(chunk, bounds, thrift_struct(&meta, 12));
	thrift_end(&meta);
}

struct chunk_size chunk_write(struct chunk *chunk, struct page_compressor *compressor,
			      struct buffer *file, int64_t offset, struct buffer *footer)
{
	CLEANUP(bounds_deinit) struct bounds bounds = {0};
	SCOPED_BUFFER struct buffer dictionary = {0};
	struct thrift column_chunk = {footer};

	if (chunk->storage->type != BYTE_ARRAY)
		bound_by_numbers(&bounds, chunk);
	if (chunk->storage->encoding == RLE_DICTIONARY) {
		encode_dictionary(chunk, &compressor->body, &bounds);
		write_page(chunk, compressor, DICTIONARY_PAGE, chunk->dictionary.texts.count,
			   &dictionary);
	}
	buffer_write(file, dictionary.data, dictionary.length);
	buffer_write(file, chunk->pages.data, chunk->pages.length);
	thrift_i64(&column_chunk, 2, 0); // file_offset, which is required and deprecated
	write_metadata(chunk, &bounds, offset, (int64_t)dictionary.length,
		       thrift_struct(&column_chunk, 3));
	thrift_end(&column_chunk);

	struct chunk_size size = {(int64_t)(dictionary.length + chunk->pages.length),
				  chunk->unpacked_bytes};

	start_group(chunk);
	return size;
}

void chunk_write_schema(const struct chunk *chunk, struct buffer *footer)
{
	struct thrift element = {footer};

	thrift_i32(&element, 1, chunk->storage->type);
	thrift_i32(&element, 3, REPETITION_OPTIONAL);
	thrift_binary(&element, 4, str_from(chunk->column->name));
	// JSON is a plain string too: some readers need an extension for the JSON type.
	if (chunk->storage->type == BYTE_ARRAY) {
		thrift_i32(&element, 6, CONVERTED_UTF8);

		struct thrift logical_type = thrift_struct(&element, 10);

		thrift_choose(&logical_type, LOGICAL_STRING);
	}
	thrift_end(&element);
}
