// The layout of a perf.data: where its attributes, records and features are.
#include "readers/perf/header.h"

#include <inttypes.h>

#include "base/limits.h"

enum { PIPE_HEADER_BYTES = 16, OLD_HEADER_BYTES = 72, HEADER_BYTES = 104, SECTION_BYTES = 16 };

struct section {
	uint64_t offset, size;
};

bool header_has_magic(struct str head)
{
	return str_starts(head, "PERFILE2") || str_starts(head, "2ELIFREP") ||
	       str_starts(head, "PERFFILE");
}

void header_deinit(struct header *header)
{
	attr_set_deinit(&header->attrs);
	format_set_deinit(&header->formats);
}

static struct section cursor_section(struct cursor *cur)
{
	uint64_t offset = cursor_u64(cur);

	return (struct section){offset, cursor_u64(cur)};
}

static bool lies_within(const struct input *input, struct section section)
{
	return section.offset <= input_size(input) &&
	       section.size <= input_size(input) - section.offset;
}

static struct error *cut_short(uint64_t offset, const char *what)
{
	return error_remedy(error_at(offset, "the file ends inside %s", what),
			    "Copy the recording again; no event can be read from this much.");
}

// `budget` bounds all the sections of a file together, since they may overlap.
static struct error *read_section(const struct header *header, struct section section,
				  const char *what, uint64_t *budget, struct buffer *into,
				  struct cursor *out)
{
	const struct input *input = header->data.input;

	if (!lies_within(input, section))
		return cut_short(input_size(input), what);
	if (section.size > *budget)
		return error_at(section.offset, "%s is past the limit of %d MB", what,
				LIMIT_METADATA_BYTES >> 20);
	*budget -= section.size;
	into->length = 0;
	TRY(input_read_at(input, section.offset, buffer_reserve(into, section.size), section.size,
			  &into->length));
	*out = cursor_over(into->data, into->length, header->attrs.swap);
	return NULL;
}

static struct error *read_attrs(struct header *header, struct section section, uint64_t entry_size)
{
	SCOPED_BUFFER struct buffer entries = {0};
	SCOPED_BUFFER struct buffer ids = {0};
	uint64_t budget = LIMIT_METADATA_BYTES;
	struct cursor cur = cursor_over(NULL, 0, false), id_cur = cur;

	if (entry_size <= SECTION_BYTES || section.size < entry_size)
		return error_remedy(error_at(16, "the header describes no events"),
				    "The file is damaged; copy it again.");
	TRY(read_section(header, section, "its list of events", &budget, &entries, &cur));
	while (cursor_left(&cur) >= entry_size) {
		struct str attr = cursor_str(&cur, entry_size - SECTION_BYTES);

		TRY(read_section(header, cursor_section(&cur), "its list of event ids", &budget,
				 &ids, &id_cur));
		TRY(attr_set_add(&header->attrs, attr, buffer_view(&ids)));
	}
	return NULL;
}

// The bitmap is an array of the recorder's `unsigned long`, whose size the file does not give. That
// matters only on a big-endian machine, where the host name's bit, always set, tells.
static bool has_feature(const uint8_t *bitmap, unsigned feature, bool swap)
{
	enum { HOSTNAME_BIT = 1 << 3 };
	unsigned word_bytes = bitmap[7] & HOSTNAME_BIT || !(bitmap[3] & HOSTNAME_BIT) ? 8 : 4;
	unsigned byte = feature / 8 ^ (swap != HOST_IS_BIG_ENDIAN ? word_bytes - 1 : 0);

	return bitmap[byte] >> feature % 8 & 1;
}

static struct error *check_for_more(const struct header *header, uint64_t end)
{
	char magic[8];
	size_t got;

	TRY(input_read_at(header->data.input, end, magic, sizeof(magic), &got));
	if (header_has_magic((struct str){magic, got}))
		trace_note(header->trace, ANOMALY_JOINED, 1, "byte %" PRIu64 ": " JOINED_RECORDING,
			   end);
	else if (got == sizeof(magic))
		trace_note(header->trace, ANOMALY_BAD_METADATA, 1,
			   "byte %" PRIu64 ": the file goes on after its last section", end);
	return NULL;
}

// A file that is cut among its features keeps those before the cut.
static struct error *read_features(struct header *header, const uint8_t *bitmap)
{
	SCOPED_BUFFER struct buffer bytes = {0};
	struct section entry = {header->data.offset + header->data.size, SECTION_BYTES};
	uint64_t budget = LIMIT_METADATA_BYTES, end = entry.offset;
	bool is_cut = false;
	struct cursor cur = cursor_over(NULL, 0, false);

	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!has_feature(bitmap, feature, header->attrs.swap))
			continue;
		if ((is_cut |= !lies_within(header->data.input, entry)))
			break;
		TRY(read_section(header, entry, "its list of features", &budget, &bytes, &cur));
		entry.offset += SECTION_BYTES;

		struct section section = cursor_section(&cur);

		if (!lies_within(header->data.input, section)) {
			is_cut = true;
			section.offset = MIN(section.offset, input_size(header->data.input));
			section.size = input_size(header->data.input) - section.offset;
		}
		end = MAX(end, section.offset + section.size);
		if (feature_is_used(feature) && section.size) {
			TRY(read_section(header, section, "a feature", &budget, &bytes, &cur));
			feature_apply(header, feature, cur);
		}
	}
	trace_note(header->trace, ANOMALY_TRUNCATED, is_cut,
		   "byte %" PRIu64 ": after the last event, inside the recording's description",
		   input_size(header->data.input));
	return check_for_more(header, end);
}

static struct error *read_file_header(struct header *header, struct str head, uint64_t size)
{
	uint8_t bytes[HEADER_BYTES] = {0};
	struct cursor cur = cursor_over(bytes, sizeof(bytes), header->attrs.swap);
	struct input *input = header->data.input;

	if (head.length < MIN(size, HEADER_BYTES))
		return cut_short(head.length, "its header");
	memcpy(bytes, head.data, MIN(size, HEADER_BYTES));
	TRY(input_make_seekable(input));
	cursor_skip(&cur, PIPE_HEADER_BYTES);

	uint64_t attr_size = cursor_u64(&cur);
	struct section attrs = cursor_section(&cur), data = cursor_section(&cur);

	TRY(read_attrs(header, attrs, attr_size));
	header->data.offset = data.offset;
	header->data.size = data.size;
	header->data.is_sized = data.size && lies_within(input, data);
	if (header->data.is_sized)
		return read_features(header, bytes + OLD_HEADER_BYTES);
	header->data.is_cut = header->trace->is_broken = true;
	// perf fills in the size, and appends the features, only when it finishes.
	trace_note(header->trace, ANOMALY_TRUNCATED, 1, "byte %" PRIu64 ": %s", input_size(input),
		   data.size ? "the rest of its events is missing" : "perf record did not finish");
	return NULL;
}

struct error *header_read(struct header *header, struct trace *trace, struct input *input)
{
	uint8_t skipped[PIPE_HEADER_BYTES];
	struct str head;
	size_t got;

	header->trace = trace;
	header->data.input = input;
	TRY(input_head(input, &head));
	if (!header_has_magic(head))
		return error_at(0, "it is not a perf.data file");
	if (head.length < PIPE_HEADER_BYTES)
		return cut_short(head.length, "its header");

	// The first magic number reads the same in both byte orders, but the size never does.
	header->attrs.swap = load_u64(head.data + 8, false) > UINT32_MAX;

	uint64_t size = load_u64(head.data + 8, header->attrs.swap);

	if (size >= OLD_HEADER_BYTES && size <= UINT16_MAX)
		return read_file_header(header, head, size);
	if (size != PIPE_HEADER_BYTES)
		return error_remedy(
			error_at(8, "the header claims to have %" PRIu64 " bytes", size),
			"The file is damaged; copy it again.");
	header->data.offset = PIPE_HEADER_BYTES;
	return input_read(input, skipped, sizeof(skipped), &got);
}
