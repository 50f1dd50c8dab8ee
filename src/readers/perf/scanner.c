#include "readers/perf/scanner.h"

#include "base/limits.h"

DEFINE_SCOPED(block)

void scanner_deinit(struct scanner *scanner)
{
	stream_deinit(&scanner->stream);
	buffer_deinit(&scanner->ahead);
	file_mapping_deinit(&scanner->mapping);
	free(scanner->scratch.spare.items);
	free(scanner->sections.items);
	free(scanner->clock.last_on_cpu.items);
}

static void open_next_section(struct scanner *scanner)
{
	struct data_section section = scanner->sections.items[scanner->next_section++];

	stream_deinit(&scanner->stream);
	stream_init(&scanner->stream, section, scanner->scratch.attrs->swap);
	scanner->stream_is_open = true;
	scanner->ahead.length = 0;
	scanner->ahead_offset = section.offset;
	scanner->clock.last_ns = 0;
	scanner->clock.last_on_cpu.count = 0;
	// A small file is copied sooner than it is mapped.
	if (scanner->sections.count == 1 && input_size(section.input) > 2 * MAPPING_CHUNK_BYTES)
		input_map(section.input, &scanner->mapping);
}

double scanner_progress(const struct scanner *scanner)
{
	const struct input *input = scanner->stream.section.input;
	double part = input_is_seekable(input)
			      ? (double)scanner->stream.position / (double)MAX(input_size(input), 1)
			      : input_progress(input);

	return part < 0 ? part
			: ((double)scanner->next_section - 1 + part) /
				  (double)scanner->sections.count;
}

// Fills up to `count` bytes, first with those read ahead.
static struct error *take(struct scanner *scanner, uint8_t *into, size_t count, size_t *got)
{
	struct buffer *ahead = &scanner->ahead;
	size_t kept = MIN(ahead->length, count);

	if (kept) {
		memcpy(into, ahead->data, kept);
		memmove(ahead->data, ahead->data + kept, ahead->length -= kept);
	}
	TRY(stream_read(&scanner->stream, into + kept, count - kept, got));
	*got += kept;
	scanner->ahead_offset += *got;
	return NULL;
}

// Gives back the end of what was taken.
static void put_back(struct scanner *scanner, const uint8_t *bytes, size_t count)
{
	struct buffer *ahead = &scanner->ahead;

	buffer_reserve(ahead, count);
	memmove(ahead->data + count, ahead->data, ahead->length);
	memcpy(ahead->data, bytes, count);
	ahead->length += count;
	scanner->ahead_offset -= count;
}

static void end_section(struct scanner *scanner, struct block *block, const char *damage)
{
	scanner->stream_is_open = false;
	if (scanner->stream.damage)
		damage = scanner->stream.damage;
	block->damage_kind = ANOMALY_TRUNCATED;
	block->damage = damage ? xstrdup(damage) : NULL;
	if (damage || scanner->stream.section.is_cut)
		block_add_gaps(block, &scanner->clock);
}

// A sample of a known event, of a size that is a multiple of 8, with another record behind it.
static bool looks_like_sample(const struct scanner *scanner, const uint8_t *at, size_t available)
{
	bool swap = scanner->scratch.attrs->swap;
	struct record_header header = record_header_at(at, swap);

	if (header.type != RECORD_SAMPLE || header.size % 8 || header.size <= RECORD_HEADER_BYTES ||
	    header.size > available)
		return false;

	const struct attr *attr = attr_of_sample(scanner->scratch.attrs, at, header.size, swap);

	if (!attr || header.size < attr->sample.size)
		return false;
	return available - header.size < RECORD_HEADER_BYTES ||
	       record_header_at(at + header.size, swap).type - 1 < RECORD_LAST_OF_PERF;
}

// Returns how many bytes to skip to the next sample, or to where it is worth looking again.
static size_t find_next_sample(const struct scanner *scanner, const uint8_t *bytes,
			       size_t available)
{
	size_t end = available == BLOCK_BYTES ? available / 2 : available, at = 1;

	while (at < end && (available - at < RECORD_HEADER_BYTES ||
			    !looks_like_sample(scanner, bytes + at, available - at)))
		at++;
	return at;
}

static void skip_damage(struct scanner *scanner, struct block *block, size_t available)
{
	const uint8_t *bytes = block->pages->bytes;

	if (header_has_magic((struct str){(const char *)bytes, available})) {
		scanner->stream_is_open = false;
		block->damage_kind = ANOMALY_JOINED;
		block->damage = xstrdup(JOINED_RECORDING);
		return;
	}

	size_t skipped = find_next_sample(scanner, bytes, available);

	put_back(scanner, bytes + skipped, available - skipped);
	block->damage = xformat("%zu bytes are no record", skipped);
	block->damage_kind = ANOMALY_BAD_RECORD;
	block_add_gaps(block, &scanner->clock);
}

static struct error *skip_bytes(struct scanner *scanner, struct block *block, uint64_t count)
{
	for (size_t got; count; count -= got) {
		TRY(take(scanner, block->pages->bytes, (size_t)MIN(count, BLOCK_BYTES), &got));
		if (!got) {
			end_section(scanner, block, "it ends inside a record");
			break;
		}
	}
	return NULL;
}

// Makes the block one record and its trailing bytes.
static struct error *take_description(struct scanner *scanner, struct block *block, uint64_t size)
{
	if (size > LIMIT_METADATA_BYTES)
		return error_at(block->offset, "its tracepoint formats are past the limit of %d MB",
				LIMIT_METADATA_BYTES >> 20);
	if (size > block->pages->size) {
		pages_destroy(block->pages);
		block->pages = pages_create((size_t)size);
		block->bytes = block->pages->bytes;
	}
	TRY(take(scanner, block->pages->bytes, (size_t)size, &block->size));
	block->is_description = block->size == size;
	memset(&scanner->scratch.fast_path, 0, sizeof(scanner->scratch.fast_path));
	if (!block->is_description)
		end_section(scanner, block, "it ends inside a record");
	return NULL;
}

// The block starts with a record that needs more than indexing.
static struct error *handle_special(struct scanner *scanner, struct block *block, size_t available)
{
	const uint8_t *record = block->pages->bytes;
	struct record_header header = record_header_at(record, scanner->scratch.attrs->swap);
	uint64_t size = header.size +
			MIN(record_trailing_bytes(record, scanner->scratch.attrs->swap), INT64_MAX);

	put_back(scanner, record, available);
	if (header.type == RECORD_ATTR || header.type == RECORD_TRACING_DATA)
		return take_description(scanner, block, size);
	if (header.type == RECORD_AUXTRACE || scanner->stream.inflater)
		return skip_bytes(scanner, block, size);
	stream_start_unpacking(&scanner->stream, buffer_view(&scanner->ahead));
	scanner->ahead.length = 0;
	return NULL;
}

// Makes the block a part of the mapped file, if plain records come next. Near the file's ends it
// does not, so that even a record whose size changes meanwhile stays within the mapping.
static bool map_block(struct scanner *scanner, struct block *block)
{
	struct file_mapping *mapping = &scanner->mapping;
	const struct data_section *section = &scanner->stream.section;
	uint64_t end = section->is_sized ? section->offset + section->size : mapping->size;

	if (!mapping->bytes || !block->in_place || block->offset < BLOCK_BYTES ||
	    block->offset + 3 * BLOCK_BYTES > end)
		return false;
	file_mapping_pin(mapping, block->offset, BLOCK_BYTES);
	if (scanner->pinned_at)
		file_mapping_unpin(mapping, scanner->pinned_at, BLOCK_BYTES);
	scanner->pinned_at = block->offset;
	block->bytes = mapping->bytes + block->offset;
	block_index(block, BLOCK_BYTES, &scanner->scratch, &scanner->clock);
	if (!block->size)
		return false;
	file_mapping_pin(mapping, block->offset, block->size);
	block->is_mapped = true;
	scanner->ahead.length = 0;
	scanner->stream.position = scanner->ahead_offset += block->size;
	return true;
}

static struct error *read_block(struct scanner *scanner, struct block *block)
{
	size_t available;

	block->bytes = block->pages->bytes;
	TRY(take(scanner, block->pages->bytes, BLOCK_BYTES, &available));

	enum block_end end = block_index(block, available, &scanner->scratch, &scanner->clock);

	if (block->size)
		put_back(scanner, block->pages->bytes + block->size, available - block->size);
	else if (end == END_AT_SPECIAL_RECORD)
		TRY(handle_special(scanner, block, available));
	else if (end == END_AT_DAMAGE)
		skip_damage(scanner, block, available);
	else
		end_section(scanner, block, available ? "it ends inside a record" : NULL);
	return NULL;
}

struct error *scanner_next(struct scanner *scanner, struct pages *pages, struct block **out)
{
	SCOPED(block) struct block *block = NEW(struct block);

	block->pages = pages;
	if (!scanner->stream_is_open && scanner->next_section == scanner->sections.count) {
		*out = NULL;
		return NULL;
	}
	if (!scanner->stream_is_open)
		open_next_section(scanner);
	block->sequence = scanner->sequence++;
	block->input = scanner->stream.section.input;
	block->in_place = stream_is_in_place(&scanner->stream);
	block->offset = scanner->stream.inflater ? scanner->stream.position : scanner->ahead_offset;
	if (!map_block(scanner, block))
		TRY(read_block(scanner, block));
	block_sort(block, &scanner->scratch);
	// The files of a folder cover the same time, so rounds in one promise nothing.
	block->settled_ns = scanner->sections.count == 1 ? scanner->clock.settled_ns : 0;
	*out = TAKE(block);
	return NULL;
}
