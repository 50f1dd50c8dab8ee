#include "readers/ctf/packets.h"

static bool packet_has_more(const struct ctf_stream *stream)
{
	const struct ctf_packet *packet = &stream->packet;
	// Without a size for the content, the last byte may be only partly used.
	uint64_t least = ctf_marks_have(&packet->marks, CTF_CONTENT_BITS) ? 1 : 8;

	return packet->is_open && packet->content_bits - stream->dec.at >= least;
}

// `*found` is false if the packet had to be abandoned.
static struct error *read_event_header(struct ctf_stream *stream, bool *found)
{
	const struct ctf_stream_class *stream_class = stream->framing->stream;
	struct ctf_marks marks = {.clock = stream->clock,
				  .values[CTF_EVENT_CLASS] = stream_class->first_event_id};
	const char *failure;

	stream->event_start = stream->dec.at;
	stream->earlier_ns = stream->time_ns;
	TRY(ctf_stream_decode(
		stream,
		(struct ctf_item){stream->framing->layout.scopes[CTF_EVENT_HEADER], NULL, &marks},
		&failure));
	stream->event_class = map_get(&stream_class->events, marks.values[CTF_EVENT_CLASS]);
	*found = !failure && stream->event_class;
	if (!*found) {
		stream->dec.at = stream->event_start;
		ctf_stream_abandon_packet(stream,
					  failure ? failure : "its id is not in the metadata");
		return NULL;
	}
	stream->time_is_wild = !ctf_packet_spans(&stream->packet, marks.clock);
	if (!stream->time_is_wild) {
		stream->clock = marks.clock;
		stream->time_ns = ctf_framing_time(stream->framing, marks.clock);
	}
	stream->event = stream->event_class->compiled;
	stream->has_events = true;
	stream->gap_is_told = false;
	stream->next = CTF_NEXT_EVENT;
	return NULL;
}

// Looks back at the event that was just read.
static void finish_event(struct ctf_stream *stream)
{
	struct ctf_packet *packet = &stream->packet;
	uint64_t at = stream->dec.at;

	if (at == stream->event_start && packet_has_more(stream))
		ctf_stream_abandon_packet(stream, "it has no bits, so the packet would never end");
	if (!packet->is_lossy)
		return;
	// An event that does not fit is discarded, and a smaller one after it may still get in.
	stream->largest_event_bits = MAX(stream->largest_event_bits, at - stream->event_start);
	stream->gap_is_due |= packet->bytes * 8 - at < stream->largest_event_bits;
}

static bool tell_gap(struct ctf_stream *stream)
{
	bool is_news = stream->gap_is_due && (!stream->gap_is_told || stream->untold_loss);

	stream->gap_is_due = false;
	if (!is_news || !stream->previous.file)
		return false;
	stream->next = CTF_NEXT_GAP;
	stream->lost = known_if(stream->packet.is_lossy, stream->untold_loss);
	stream->untold_loss = 0;
	stream->gap_is_told = true;
	return true;
}

static struct error *find_next(struct ctf_stream *stream)
{
	for (bool found = false; !found;) {
		bool has_more = packet_has_more(stream);

		stream->gap_is_due |= !has_more && stream->packet.is_lossy;
		if (tell_gap(stream))
			break;
		if (has_more) {
			TRY(read_event_header(stream, &found));
		} else if (stream->packet.is_open) {
			stream->packet.is_lossy = false;
			TRY(ctf_stream_next_packet(stream));
		} else {
			stream->next = CTF_NEXT_END;
			break;
		}
	}
	return NULL;
}

struct error *ctf_stream_advance_slowly(struct ctf_stream *stream)
{
	if (stream->next == CTF_NEXT_EVENT)
		finish_event(stream);
	TRY(find_next(stream));

	// One huge event must not leave a huge window behind.
	bool is_huge = stream->window.capacity > stream->window.pool->window_bytes;

	if (stream->next == CTF_NEXT_END || is_huge)
		ctf_window_release(&stream->window);
	ctf_stream_aim(stream);
	if (stream->next == CTF_NEXT_EVENT && !stream->packet.is_lossy && !stream->time_is_wild)
		stream->quick_limit = stream->dec.limit;
	return NULL;
}

struct error *ctf_stream_read_slowly(struct ctf_stream *stream, const struct ctf_run *plan,
				     bool *is_whole)
{
	const char *failure;

	TRY(ctf_stream_decode(stream, (struct ctf_item){.plan = plan}, &failure));
	*is_whole = !failure;
	if (failure)
		ctf_stream_abandon_packet(stream, failure);
	return NULL;
}

struct error *ctf_stream_init(struct ctf_stream *stream, struct trace *trace, struct ctf_pool *pool,
			      const struct ctf_file *files, size_t count)
{
	*stream = (struct ctf_stream){.next = CTF_NEXT_GAP,
				      .trace = trace,
				      .file = files,
				      .files_end = files + count,
				      .cpu = NO_ID};
	TRY(ctf_stream_open_file(stream, pool));
	TRY(ctf_stream_next_packet(stream));
	TRY(find_next(stream));
	ctf_window_release(&stream->window);
	ctf_stream_aim(stream);
	return NULL;
}

void ctf_stream_deinit(struct ctf_stream *stream)
{
	ctf_window_deinit(&stream->window);
	free(stream->dec.stream_slots);
	buffer_deinit(&stream->head);
}
