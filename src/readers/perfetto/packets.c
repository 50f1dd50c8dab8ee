#include "readers/perfetto/packets.h"

#include <inttypes.h>

#include "base/inflate.h"
#include "base/limits.h"
#include "readers/common/wire.h"
#include "readers/perfetto/blocks.h"

enum { PACKET_TAG = 0x0a, FRAME_BYTES = 11, WINDOW_BYTES = 1 << 20 };
enum { FTRACE_EVENTS = 1, SEQUENCE_ID = 10, ZLIB_PACKETS = 50, ZSTD_PACKETS = 133 };

struct scanner {
	struct trace *trace;
	packet_handler *handle;
	void *self;
	struct buffer window, unpacked;
	uint64_t window_offset;
	struct inflater *inflaters[2]; // one for all packets, so that the limit holds for their sum
	bool follows_damage;
};

static void scanner_deinit(struct scanner *scanner)
{
	buffer_deinit(&scanner->window);
	buffer_deinit(&scanner->unpacked);
	inflater_destroy(scanner->inflaters[0]);
	inflater_destroy(scanner->inflaters[1]);
}

// The packet at the start of `bytes`, as far as they go. Returns its whole size, or 0 if it is
// none.
static uint64_t frame(struct str bytes, struct packet *packet)
{
	struct wire wire = wire_over(str_skip(bytes, 1));
	uint64_t length;

	if (!bytes.length || bytes.data[0] != PACKET_TAG || !wire_varint(&wire, &length) ||
	    length > LIMIT_METADATA_BYTES)
		return 0;

	size_t head = (size_t)((const char *)wire.at - bytes.data);

	packet->framed = str_head(bytes, head + length);
	packet->content = str_skip(packet->framed, head);
	return head + length;
}

// Whether its fields can be read, and one is of those that nearly every packet has.
static bool is_plausible(struct str content)
{
	enum { MOST_FIELDS = 32, TIMESTAMP = 8 };
	struct wire wire = wire_over(content);
	struct wire_field field;
	bool is_usual = false;

	for (int fields = 0; fields < MOST_FIELDS && wire_next(&wire, &field); fields++)
		is_usual |= field.bytes.data
				    ? field.number == FTRACE_EVENTS ||
					      field.number == ZLIB_PACKETS ||
					      field.number == ZSTD_PACKETS
				    : field.number == SEQUENCE_ID || field.number == TIMESTAMP;
	return is_usual && wire.at == wire.end && !wire.is_damaged;
}

bool packets_start(struct str head)
{
	enum { TRIED = 4 };
	bool is_trace = false;

	for (int i = 0; i < TRIED && head.length; i++) {
		struct packet packet;
		uint64_t size = frame(head, &packet);

		if (!size)
			return i > 1 && is_trace;
		// Text never starts with a newline and a length of three bytes.
		if (size > head.length)
			return is_trace || (size > INPUT_HEAD_BYTES / 2 && packet.content.length &&
					    strchr("\x0a\x12\x92\xaa", packet.content.data[0]));
		is_trace |= is_plausible(packet.content);
		head = str_skip(head, size);
	}
	return is_trace;
}

// At least `count` bytes from `offset` on, unless the file ends before.
static struct error *look_at(struct scanner *scanner, uint64_t offset, size_t count,
			     struct str *out)
{
	struct buffer *window = &scanner->window;
	uint64_t left = input_size(scanner->trace->input) - offset;

	if (offset + MIN(count, left) > scanner->window_offset + window->length) {
		size_t size = (size_t)MIN(count + WINDOW_BYTES, left);

		window->length = 0;
		scanner->window_offset = offset;
		TRY(input_read_at(scanner->trace->input, offset, buffer_reserve(window, size), size,
				  &window->length));
	}
	*out = str_skip(buffer_view(window), (size_t)(offset - scanner->window_offset));
	return NULL;
}

static void note_damage(struct scanner *scanner, uint64_t offset, const char *what)
{
	trace_note(scanner->trace, ANOMALY_BAD_PACKET, 1, "byte %" PRIu64 ": %s", offset, what);
	scanner->trace->is_broken = scanner->follows_damage = true;
}

static struct error *deliver(struct scanner *scanner, struct packet *packet, int64_t offset)
{
	packet->offset = offset;
	packet->follows_damage = scanner->follows_damage;
	scanner->follows_damage = false;
	return scanner->handle(scanner->self, packet);
}

// Delivers the whole packets among those unpacked so far, and keeps the rest.
static struct error *deliver_unpacked(struct scanner *scanner, bool *is_damaged)
{
	struct str rest = buffer_view(&scanner->unpacked);
	struct packet packet;
	uint64_t size;

	for (; (size = frame(rest, &packet)) && size <= rest.length; rest = str_skip(rest, size))
		TRY(deliver(scanner, &packet, NOT_IN_FILE));
	*is_damaged |= !size && rest.length >= FRAME_BYTES;
	if (rest.data != scanner->unpacked.data)
		memmove(scanner->unpacked.data, rest.data, rest.length);
	scanner->unpacked.length = rest.length;
	return NULL;
}

static struct error *unpack(struct scanner *scanner, struct wire_field field, uint64_t offset)
{
	enum { STEP_BYTES = 256 << 10 };
	bool is_zstd = field.number == ZSTD_PACKETS, is_damaged = false;
	struct inflater **inflater = &scanner->inflaters[is_zstd];
	struct buffer *out = &scanner->unpacked;

	if (!*inflater)
		*inflater = inflater_create(is_zstd ? COMPRESSION_ZSTD : COMPRESSION_ZLIB);
	out->length = 0;
	for (size_t wrote = 1, left = 0; !is_damaged && (wrote || field.bytes.length != left);) {
		left = field.bytes.length;

		SCOPED(error)
		struct error *err =
			inflater_run(*inflater, &field.bytes, buffer_reserve(out, STEP_BYTES),
				     STEP_BYTES, &wrote);

		if (err && inflater_hit_limit(*inflater))
			return TAKE(err);
		out->length += wrote;
		is_damaged = err != NULL;
		TRY(deliver_unpacked(scanner, &is_damaged));
	}
	if (is_damaged || out->length || !inflater_is_complete(*inflater)) {
		note_damage(scanner, offset, "compressed packets are damaged");
		inflater_restart(*inflater);
	}
	return NULL;
}

static struct error *take(struct scanner *scanner, struct packet *packet, uint64_t offset)
{
	struct wire wire = wire_over(packet->content);

	for (struct wire_field field; wire_next(&wire, &field);)
		if (field.number == ZLIB_PACKETS || field.number == ZSTD_PACKETS)
			return unpack(scanner, field, offset);
	if (!wire.is_damaged)
		return deliver(scanner, packet, (int64_t)offset);
	note_damage(scanner, offset, "a packet cannot be read");
	return NULL;
}

// Moves on to where two packets follow each other, or to the end.
static struct error *find_packet(struct scanner *scanner, uint64_t *offset)
{
	for (++*offset; *offset < input_size(scanner->trace->input); ++*offset) {
		struct packet packet, next;
		struct str bytes;

		TRY(look_at(scanner, *offset, WINDOW_BYTES, &bytes));

		uint64_t size = frame(bytes, &packet);

		if (size && size < bytes.length && frame(str_skip(bytes, size), &next) &&
		    is_plausible(packet.content) && is_plausible(next.content))
			break;
	}
	return NULL;
}

struct error *packets_read(struct trace *trace, packet_handler *handle, void *self)
{
	CLEANUP(scanner_deinit) struct scanner scanner = {trace, handle, self};
	uint64_t end = input_size(trace->input);

	for (uint64_t offset = 0; offset < end;) {
		struct packet packet;
		struct str bytes;

		TRY(look_at(&scanner, offset, FRAME_BYTES, &bytes));

		uint64_t size = frame(bytes, &packet), start = offset;

		if (size && size <= end - offset) {
			TRY(look_at(&scanner, offset, (size_t)size, &bytes));
			frame(bytes, &packet);
			TRY(take(&scanner, &packet, offset));
			offset += size;
			continue;
		}
		TRY(find_packet(&scanner, &offset));
		if (offset == end && (size || end - start < FRAME_BYTES))
			trace_note(trace, ANOMALY_TRUNCATED, 1,
				   "byte %" PRIu64 ": the last packet is cut short", start);
		else
			note_damage(&scanner, start, "no packet starts here");
	}
	return NULL;
}
