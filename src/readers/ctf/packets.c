#include "readers/ctf/packets.h"

#include <inttypes.h>

#include "base/limits.h"

#define PACKET_MAGIC 0xc1fc1fc1

enum {
	MAX_HEAD_BYTES = 64 << 10, // of a packet's header and context, and of an event's header
	MAX_EVENT_BYTES = 16 << 20,
	FREE_WASTE_BYTES = 1 << 20,
};

static const char file_ends[] = "the file ends inside it";

static uint64_t bits_in_file(const struct ctf_stream *stream)
{
	uint64_t size = stream->window.file_size;

	return (size - MIN(stream->packet.offset, size)) * 8;
}

void ctf_stream_aim(struct ctf_stream *stream)
{
	static const uint8_t nothing[CTF_SLACK];
	struct ctf_decoder *dec = &stream->dec;
	uint64_t byte = dec->at / 8;
	size_t left = ctf_window_left(&stream->window, stream->packet.offset + byte);

	dec->data = left ? stream->window.bytes : nothing;
	dec->first_byte = left ? stream->window.offset - stream->packet.offset : byte;
	dec->limit = MIN((byte + left) * 8, stream->packet.content_bits);
	stream->quick_limit = 0;
}

struct error *ctf_stream_decode(struct ctf_stream *stream, struct ctf_item item,
				const char **failure)
{
	struct ctf_decoder *dec = &stream->dec;
	struct ctf_marks before = item.marks ? *item.marks : (struct ctf_marks){0};
	uint64_t start = dec->at, offset = stream->packet.offset + start / 8;
	size_t most = item.plan ? MAX_EVENT_BYTES : MAX_HEAD_BYTES;
	int64_t spare_steps = dec->spare_steps;

	for (;;) {
		ctf_stream_aim(stream);
		dec->failure = NULL;
		dec->marks = item.marks;

		bool is_whole =
			item.plan ? ctf_plan_run(item.plan, dec) : ctf_decode(dec, item.node);
		size_t held = ctf_window_left(&stream->window, offset);

		dec->marks = NULL;
		*failure = dec->failure;
		if (is_whole)
			return NULL;
		dec->at = start;
		if (!*failure && dec->limit == stream->packet.content_bits)
			*failure = stream->packet.is_unsized ? file_ends
							     : "it runs past the end of its packet";
		else if (!*failure && offset + held >= stream->window.file_size)
			*failure = file_ends;
		else if (!*failure && held >= most)
			*failure = "it is larger than the limit";
		if (*failure) {
			stream->wasted_bytes +=
				dec->failure ? 0 : (MAX(dec->limit, start) - start) / 8;
			return NULL;
		}
		if (item.marks)
			*item.marks = before;
		dec->spare_steps = spare_steps;
		TRY(ctf_window_load(&stream->window, offset, 2 * held));
	}
}

static void reserve_slots(struct ctf_stream *stream, uint32_t next_free)
{
	uint32_t count = next_free - CTF_STREAM_SLOT + 1;

	if (count <= stream->slot_count)
		return;
	stream->dec.stream_slots =
		xrealloc(stream->dec.stream_slots, count, sizeof(union arg_value));
	array_zero(stream->dec.stream_slots, stream->slot_count, count, sizeof(union arg_value));
	stream->slot_count = count;
}

static bool is_foreign(const struct ctf_stream *stream)
{
	const struct ctf_schema *schema = stream->file->schema;
	const struct ctf_marks *marks = &stream->packet.marks;

	return ctf_marks_have(marks, CTF_UUID) && schema->has_uuid &&
	       memcmp(marks->uuid, schema->uuid, CTF_UUID_BYTES) != 0;
}

// A file that has another UUID from its start was given the metadata of a like recording.
static const char *check_header(struct ctf_stream *stream)
{
	const struct ctf_marks *marks = &stream->packet.marks;

	if (ctf_marks_have(marks, CTF_MAGIC) && marks->values[CTF_MAGIC] != PACKET_MAGIC)
		return "it lacks the magic number";
	if (!stream->packet.offset)
		memcpy(stream->first_uuid, marks->uuid, CTF_UUID_BYTES);
	if (is_foreign(stream) && memcmp(marks->uuid, stream->first_uuid, CTF_UUID_BYTES) != 0)
		return "its UUID is not the metadata's";
	return NULL;
}

static const char *take_sizes(struct ctf_stream *stream)
{
	struct ctf_packet *packet = &stream->packet;
	const struct ctf_marks *marks = &packet->marks;
	bool has_content = ctf_marks_have(marks, CTF_CONTENT_BITS),
	     has_total = ctf_marks_have(marks, CTF_PACKET_BITS);
	uint64_t content = has_content ? marks->values[CTF_CONTENT_BITS] : bits_in_file(stream);
	uint64_t total = has_total ? marks->values[CTF_PACKET_BITS] : ctf_align(content, 8);

	if (!has_content)
		content = total;
	if (total == UINT64_MAX)
		return "its writer never finished it";
	if (!total || total % 8 || content > total || content < stream->dec.at)
		return "its sizes are impossible";
	packet->is_unsized = !has_content && !has_total;
	packet->bytes = total / 8;
	packet->head_bits = stream->dec.at;
	packet->content_bits = content;
	return NULL;
}

// Reads the header and the context of the packet at `offset`.
static struct error *read_head(struct ctf_stream *stream, uint64_t offset, const char **failure)
{
	struct ctf_schema *schema = stream->file->schema;
	struct ctf_marks *marks = &stream->packet.marks;
	struct ctf_item item = {.marks = marks};

	stream->dec.spare_steps +=
		(int64_t)(offset - stream->packet.offset) * 8 * CTF_STEPS_PER_BIT;
	stream->packet = (struct ctf_packet){
		.offset = offset, .content_bits = UINT64_MAX, .marks.clock = stream->clock};
	stream->dec.at = 0;
	TRY(ctf_packet_header(schema, &item.node));
	reserve_slots(stream, schema->header_slots);
	TRY(ctf_stream_decode(stream, item, failure));
	if (!*failure)
		*failure = check_header(stream);

	struct ctf_stream_class *stream_class =
		map_get(&schema->streams, ctf_marks_have(marks, CTF_STREAM_CLASS)
						  ? marks->values[CTF_STREAM_CLASS]
						  : schema->first_stream_id);

	if (!*failure && !stream_class)
		*failure = "its stream is not in the metadata";
	if (*failure)
		return NULL;
	TRY(ctf_framing_get(schema, stream_class, &stream->framing));
	reserve_slots(stream, stream->framing->layout.slots);
	item.node = stream->framing->layout.scopes[CTF_PACKET_CONTEXT];
	TRY(ctf_stream_decode(stream, item, failure));
	if (!*failure)
		*failure = take_sizes(stream);
	return NULL;
}

// Moves `*offset` to the next magic number at or after it, or to the end of the file.
static struct error *find_magic(struct ctf_stream *stream, uint64_t *offset)
{
	const struct ctf_node *header = stream->file->schema->compiled_header;
	struct ctf_window *window = &stream->window;
	uint32_t magic = PACKET_MAGIC;

	if (!header || !header->child_count || header->children->roles != CTF_ROLE(CTF_MAGIC))
		*offset = window->file_size;
	else if (header->children->is_big_endian != HOST_IS_BIG_ENDIAN)
		magic = __builtin_bswap32(magic);
	while (*offset + sizeof(magic) <= window->file_size) {
		size_t left = ctf_window_left(window, *offset);

		if (left < sizeof(magic)) {
			TRY(ctf_window_load(window, *offset, 0));
			continue;
		}

		const uint8_t *from = window->bytes + (*offset - window->offset);
		const uint8_t *found = memmem(from, left, &magic, sizeof(magic));

		*offset += found ? (size_t)(found - from) : left - (sizeof(magic) - 1);
		if (found)
			return NULL;
	}
	*offset = window->file_size;
	return NULL;
}

static void note_damage(struct ctf_stream *stream, uint64_t offset, const char *what,
			const char *why)
{
	trace_note(stream->trace, why == file_ends ? ANOMALY_TRUNCATED : ANOMALY_BAD_PACKET, 1,
		   "%s: byte %" PRIu64 ": %s cannot be read: %s", stream->file->name, offset, what,
		   why);
	stream->trace->is_broken = true;
	stream->gap_is_due = true;
	stream->quick_limit = 0;
}

void ctf_stream_abandon_packet(struct ctf_stream *stream, const char *why)
{
	// A packet that the file's end cuts off is noted when it is opened.
	if (!stream->packet.is_broken)
		note_damage(stream, stream->packet.offset + stream->dec.at / 8, "an event", why);
	stream->gap_is_due = true;
	stream->quick_limit = 0;
	stream->packet.content_bits = stream->dec.at;
	stream->time_ns = stream->earlier_ns; // the header may be what is damaged
}

void ctf_stream_skip_wild(struct ctf_stream *stream)
{
	// Times of few bits would build on this one.
	if (stream->framing->shortcut.time.mask != UINT64_MAX)
		ctf_stream_abandon_packet(stream, "its time is outside its packet's");
	else
		trace_note(stream->trace, ANOMALY_WILD_TIME, 1, "%s: byte %" PRIu64,
			   stream->file->name, stream->packet.offset + stream->event_start / 8);
}

// How far a counter that wraps has gone. One that went back has not moved.
static int64_t counter_step(const struct ctf_marks *marks, enum ctf_role role, uint64_t before)
{
	uint64_t step = (marks->values[role] - before) & marks->masks[role];

	if (marks->values[role] < before && step > marks->masks[role] / 2)
		return 0;
	return ctf_marks_have(marks, role) ? (int64_t)MIN(step, INT64_MAX) : 0;
}

// A packet's counter holds the events discarded up to its end. A tracer discards when its buffer is
// full, so they are missing from the packet's last few events on, or else from before its start if
// the packet before it was closed earlier. Marking only the start would hide nearly every real gap.
static void account_for_loss(struct ctf_stream *stream)
{
	const struct ctf_marks *marks = &stream->packet.marks;
	bool is_first = !stream->previous.file;
	int64_t packets =
		is_first ? 0 : counter_step(marks, CTF_SEQUENCE, stream->previous.sequence) - 1;
	// What a snapshot's first packet has counted may be from long before it.
	int64_t events = is_first && marks->values[CTF_SEQUENCE]
				 ? 0
				 : counter_step(marks, CTF_DISCARDED, stream->previous.discarded);

	if (packets > 0) {
		trace_note(stream->trace, ANOMALY_LOST_PACKETS, packets, "%s: before byte %" PRIu64,
			   stream->file->name, stream->packet.offset);
		stream->gap_is_due = true;
	}
	if (!events)
		return;
	trace_note(stream->trace, ANOMALY_LOST_EVENTS, events, "%s: the packet at byte %" PRIu64,
		   stream->file->name, stream->packet.offset);
	accumulate(&stream->untold_loss, events);
	stream->packet.is_lossy = true;
	stream->gap_is_due |= !is_first && (!ctf_marks_have(marks, CTF_END_TIME) ||
					    marks->clock != stream->previous.end_clock);
}

static uint64_t end_clock(const struct ctf_marks *marks)
{
	return ctf_clock_advance(marks->clock, marks->values[CTF_END_TIME],
				 marks->masks[CTF_END_TIME]);
}

// Snapshots of one session overlap.
static bool was_read_before(const struct ctf_stream *stream)
{
	const struct ctf_marks *marks = &stream->packet.marks;

	return stream->previous.file && ctf_marks_have(marks, CTF_SEQUENCE) &&
	       ctf_marks_have(marks, CTF_END_TIME) &&
	       marks->values[CTF_SEQUENCE] <= stream->previous.sequence &&
	       marks->clock < stream->previous.end_clock && marks->clock <= end_clock(marks) &&
	       end_clock(marks) <= stream->previous.end_clock;
}

static int32_t packet_cpu(const struct ctf_marks *marks)
{
	return ctf_marks_have(marks, CTF_CPU) && marks->values[CTF_CPU] < LIMIT_CPUS
		       ? (int32_t)marks->values[CTF_CPU]
		       : NO_ID;
}

static struct error *keep_head(struct ctf_stream *stream)
{
	struct ctf_window *window = &stream->window;
	uint64_t offset = stream->packet.offset;
	size_t size = (size_t)(stream->packet.head_bits + 7) / 8;

	if (ctf_window_left(window, offset) < size || !window->bytes)
		TRY(ctf_window_load(window, offset, size));
	stream->head.length = 0;
	size = MIN(size, ctf_window_left(window, offset));
	if (size)
		buffer_write(&stream->head, window->bytes + (offset - window->offset), size);
	return NULL;
}

static void check_sequence(struct ctf_stream *stream)
{
	const struct ctf_marks *marks = &stream->packet.marks;

	if (stream->previous.file != stream->file ||
	    marks->values[CTF_SEQUENCE] >= stream->previous.sequence ||
	    counter_step(marks, CTF_SEQUENCE, stream->previous.sequence))
		return;
	trace_note(stream->trace, ANOMALY_JOINED, 1,
		   "%s: the packets' numbers start again at byte %" PRIu64, stream->file->name,
		   stream->packet.offset);
	stream->gap_is_due = true;
}

// A packet says when it begins and ends. Tracers miss that by a little, and leave the end 0 in a
// crash.
static void bound_times(struct ctf_stream *stream)
{
	struct ctf_packet *packet = &stream->packet;
	struct ctf_marks *marks = &packet->marks;
	uint64_t slack = (uint64_t)stream->framing->clock.frequency / 100 + 1;
	uint64_t end = marks->values[CTF_END_TIME];
	uint64_t before = stream->previous.file == stream->file ? stream->clock : 0;

	if (!ctf_marks_have(marks, CTF_TIME) || marks->masks[CTF_END_TIME] != UINT64_MAX ||
	    end <= before || end > UINT64_MAX - slack)
		return;
	if (before && (marks->clock > end + slack || marks->clock < before - MIN(before, slack))) {
		trace_note(stream->trace, ANOMALY_WILD_TIME, 1,
			   "%s: the start of the packet at byte %" PRIu64, stream->file->name,
			   packet->offset);
		marks->clock = stream->previous.end_clock - before <= end - before
				       ? stream->previous.end_clock
				       : before;
	}
	packet->first_clock = marks->clock <= end ? marks->clock - MIN(marks->clock, slack) : 0;
	packet->clock_span = end + slack - packet->first_clock;
}

static struct error *enter_packet(struct ctf_stream *stream)
{
	struct ctf_packet *packet = &stream->packet;
	struct trace *trace = stream->trace;

	packet->is_open = true;
	packet->clock_span = UINT64_MAX;
	if (was_read_before(stream)) {
		trace_note(trace, ANOMALY_REPEATED, stream->previous.file == stream->file,
			   "%s: the packet at byte %" PRIu64, stream->file->name, packet->offset);
		packet->content_bits = packet->head_bits;
		return NULL;
	}
	if (packet->bytes > bits_in_file(stream) / 8) {
		trace_note(trace, ANOMALY_TRUNCATED, 1,
			   "%s ends %" PRIu64 " bytes into the packet of %" PRIu64
			   " at byte %" PRIu64,
			   stream->file->name, bits_in_file(stream) / 8, packet->bytes,
			   packet->offset);
		trace->is_broken = packet->is_broken = true;
	}
	if (stream->framing->lacks_clock && !trace->anomalies[ANOMALY_UNKNOWN_CLOCK].count)
		trace_note(trace, ANOMALY_UNKNOWN_CLOCK, 1, "%s", stream->file->name);
	if (is_foreign(stream))
		trace_note(trace, ANOMALY_FOREIGN_PACKET, 1, "%s: byte %" PRIu64,
			   stream->file->name, packet->offset);
	check_sequence(stream);
	bound_times(stream);
	account_for_loss(stream);
	stream->previous.file = stream->file;
	stream->previous.sequence = packet->marks.values[CTF_SEQUENCE];
	stream->previous.discarded = packet->marks.values[CTF_DISCARDED];
	stream->previous.end_clock = end_clock(&packet->marks);
	stream->clock = packet->marks.clock;
	stream->cpu = packet_cpu(&packet->marks);
	if (stream->cpu != NO_ID)
		trace->machine_cpus = MAX(trace->machine_cpus, stream->cpu + 1);
	if (!stream->has_events)
		stream->time_ns = ctf_framing_time(stream->framing, stream->clock);
	return trace->request.fields && stream->framing->has_own_packet_fields ? keep_head(stream)
									       : NULL;
}

// Reads the head of the first readable packet of the file from `offset` on, if there is one.
// `*skipped` is why that is not at `offset`, or NULL.
static struct error *find_packet(struct ctf_stream *stream, uint64_t offset, bool *found,
				 const char **skipped)
{
	*found = false;
	*skipped = NULL;
	while (offset < stream->window.file_size) {
		const char *failure;

		// Each of many false magic numbers could make us look at the same bytes again.
		if (stream->wasted_bytes > 4 * stream->window.file_size + FREE_WASTE_BYTES) {
			*skipped = "the rest of the file is too damaged to search";
			break;
		}
		TRY(read_head(stream, offset++, &failure));
		*found = !failure;
		if (*found)
			break;
		*skipped = *skipped ? *skipped : failure;
		stream->wasted_bytes += stream->dec.at / 8;
		TRY(find_magic(stream, &offset));
	}
	return NULL;
}

static struct error *open_packet(struct ctf_stream *stream, uint64_t offset)
{
	const char *skipped;
	bool found;

	TRY(find_packet(stream, offset, &found, &skipped));
	if (skipped)
		note_damage(stream, offset, "a packet", skipped);
	return found ? enter_packet(stream) : NULL;
}

struct error *ctf_stream_open_file(struct ctf_stream *stream, struct ctf_pool *pool)
{
	stream->packet = (struct ctf_packet){0};
	stream->dec.spare_steps = CTF_FREE_STEPS;
	stream->wasted_bytes = 0;
	return ctf_window_open(&stream->window, pool, stream->file->path);
}

struct error *ctf_stream_next_packet(struct ctf_stream *stream)
{
	uint64_t offset = stream->packet.offset + stream->packet.bytes;

	if (stream->packet.is_broken) { // its size may be what is damaged
		offset = stream->packet.offset + stream->dec.at / 8 + 1;
		TRY(find_magic(stream, &offset));
	}
	stream->packet.is_open = false;
	TRY(open_packet(stream, offset));
	while (!stream->packet.is_open && stream->file + 1 < stream->files_end) {
		stream->file++;
		ctf_window_release(&stream->window);
		TRY(ctf_stream_open_file(stream, stream->window.pool));
		TRY(open_packet(stream, 0));
	}
	return NULL;
}

struct error *ctf_file_survey(struct ctf_file *file, struct trace *trace, struct ctf_pool *pool)
{
	CLEANUP(ctf_stream_deinit) struct ctf_stream stream = {.trace = trace, .file = file};
	const struct ctf_marks *marks = &stream.packet.marks;
	const char *skipped;
	bool found;

	TRY(ctf_stream_open_file(&stream, pool));
	file->size = stream.window.file_size;
	TRY(find_packet(&stream, 0, &found, &skipped));
	if (!found)
		return NULL;
	file->stream_class = stream.framing->stream->id;
	file->has_instance = ctf_marks_have(marks, CTF_STREAM_INSTANCE);
	file->instance = marks->values[CTF_STREAM_INSTANCE];
	file->cpu = packet_cpu(marks);
	file->begin_ns = ctf_framing_time(stream.framing, marks->clock);
	file->is_readable = true;
	return NULL;
}
