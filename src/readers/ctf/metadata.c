#include "readers/ctf/metadata.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/lines.h"

enum { PACKET_MAGIC = 0x75d11d57, CHECKSUM_BYTES = 4, SNIFFED_BYTES = 4096 };

static bool starts_packet(struct str bytes, bool swap)
{
	return bytes.length >= sizeof(uint32_t) && load_u32(bytes.data, swap) == PACKET_MAGIC;
}

static bool is_packetised(struct str file)
{
	return starts_packet(file, false) || starts_packet(file, true);
}

static bool is_json(struct str text)
{
	return str_starts(str_trim(text), CTF_RECORD_SEPARATOR);
}

bool ctf_metadata_detect(struct str head)
{
	SCOPED_BUFFER struct buffer plain = {0};

	if (is_packetised(head))
		return true;
	lines_normalize_head(str_head(head, SNIFFED_BYTES), &plain);

	struct str text = str_trim(buffer_view(&plain));

	return str_starts(text, "/* CTF 1") || str_starts(text, "typealias ") ||
	       (is_json(text) && str_contains(text, "\"preamble\""));
}

// A last packet that is cut short gives what it has: the parser will see where that ends.
static struct error *unwrap_packet(struct str file, bool swap, size_t *offset, struct buffer *text)
{
	struct str rest = str_skip(file, *offset);
	struct cursor cur = cursor_over(rest.data, rest.length, swap);
	uint32_t magic = cursor_u32(&cur);

	cursor_skip(&cur, CTF_UUID_BYTES + CHECKSUM_BYTES);

	uint32_t content_bytes = cursor_u32(&cur) / 8, packet_bytes = cursor_u32(&cur) / 8;
	uint8_t compression = cursor_u8(&cur), encryption = cursor_u8(&cur);

	cursor_skip(&cur, 1); // the kind of checksum

	uint8_t major = cursor_u8(&cur), minor = cursor_u8(&cur);

	if (major == 2)
		cursor_skip(&cur, 7); // reserved bytes, and the size of this header
	if (cursor_overran(&cur)) {
		*offset = file.length;
		return NULL;
	}
	if (magic != PACKET_MAGIC)
		return error_at(*offset, "a metadata packet lacks its magic number");
	if (major != 1 && major != 2)
		return error_at(*offset, "it is of CTF %u.%u; 1.8 and 2 are read", major, minor);
	if (compression || encryption)
		return error_at(*offset, "a metadata packet is compressed or encrypted");
	if (content_bytes < cur.at || packet_bytes < content_bytes)
		return error_at(*offset,
				"a metadata packet of %" PRIu32 " bytes claims to hold %" PRIu32,
				packet_bytes, content_bytes);
	buffer_str(text, str_skip(str_head(rest, content_bytes), cur.at));
	*offset += MIN(packet_bytes, rest.length);
	return NULL;
}

struct error *ctf_metadata_unwrap(struct str file, struct buffer *text)
{
	if (!is_packetised(file)) {
		lines_normalize_head(file, text);
		return NULL;
	}
	for (size_t offset = 0; offset < file.length;)
		TRY(unwrap_packet(file, starts_packet(file, true), &offset, text));
	return NULL;
}

struct error *ctf_metadata_parse(struct str text, struct ctf_schema *schema)
{
	bool is_cut = false;

	if (!str_trim(text).length)
		return error_create(ERR_BAD_DATA, "it is empty");

	SCOPED(error)
	struct error *err = is_json(text) ? ctf_json_parse(text, schema, &is_cut)
					  : ctf_tsdl_parse(text, schema, &is_cut);

	if (err && !(is_cut && schema->events.count))
		return TAKE(err);
	if (err)
		schema->cut_short = arena_copy(&schema->arena, str_from(err->place));
	return ctf_schema_link(schema);
}
