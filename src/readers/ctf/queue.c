#include "readers/ctf/queue.h"

#include "base/limits.h"

// Both parts of a queue shrink with its window when there are many streams.
enum { WINDOW_BYTES_PER_EVENT = 512, SLOTS_PER_EVENT = 8 };

enum { PLAIN_EVENTS_AT_ONCE = 128, PREFETCH_SLOTS = 96 };

// The free part of a queue.
struct room {
	struct event *events, *events_end;
	union arg_value *slots, *slots_end;
	struct run *unfetched; // the sorter's
};

static size_t slots_for_record(const struct ctf_stream *stream)
{
	return ctf_slots_for(sizeof(struct ctf_record)) + stream->slot_count +
	       ctf_slots_for(stream->head.length + CTF_SLACK);
}

// The stream moves on before anyone asks for the fields.
static const struct ctf_record *keep_record(const struct ctf_stream *stream,
					    const struct ctf_event *event, uint64_t start,
					    union arg_value *room)
{
	struct ctf_record *record = (void *)room;
	union arg_value *stream_slots = room + ctf_slots_for(sizeof(*record));
	char *head = (char *)(stream_slots + stream->slot_count);

	*record = (struct ctf_record){.event = event,
				      .data = ctf_decoder_bytes(&stream->dec, start),
				      .start = start,
				      .end = stream->dec.at,
				      .stream_slots = stream_slots,
				      .stream_slot_count = stream->slot_count};
	memcpy(stream_slots, stream->dec.stream_slots, stream->slot_count * sizeof(*stream_slots));
	if (stream->framing->has_own_packet_fields && stream->head.length) {
		memcpy(head, stream->head.data, stream->head.length);
		memset(head + stream->head.length, 0, CTF_SLACK);
		record->head = (struct str){head, stream->head.length};
	}
	return record;
}

static int32_t extra_id(const struct ctf_event *event, const union arg_value *slots,
			enum ctf_extra extra, int32_t end)
{
	uint16_t slot = event->extras[extra];

	return slot != CTF_NO_SLOT && (uint64_t)slots[slot].number < (uint64_t)end
		       ? (int32_t)slots[slot].number
		       : NO_ID;
}

static void apply_extras(const struct ctf_event *event, struct event *ev)
{
	enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 }; // the kernel's trace flags
	int32_t flags = extra_id(event, ev->args, CTF_TRACE_FLAGS, INT32_MAX);
	int32_t cpu = extra_id(event, ev->args, CTF_OWN_CPU, LIMIT_CPUS);

	ev->tid = extra_id(event, ev->args, CTF_TID, INT32_MAX);
	ev->pid = extra_id(event, ev->args, CTF_PID, INT32_MAX);
	if (cpu != NO_ID)
		ev->cpu = cpu;
	if (flags > 0)
		ev->flags |= (flags & (IN_HARDIRQ | IN_NMI) ? EVENT_HARDIRQ : 0) |
			     (flags & IN_SOFTIRQ ? EVENT_SOFTIRQ : 0);
}

static void add_gap(const struct ctf_stream *stream, const struct ctf_types *types,
		    struct room *room)
{
	room->slots[LOST_COUNT].number = stream->lost;
	*room->events++ = (struct event){.time_ns = stream->time_ns,
					 .type = types->lost,
					 .args = room->slots,
					 .tid = NO_ID,
					 .pid = NO_ID,
					 .cpu = stream->cpu,
					 .kind = EV_LOST,
					 .flags = EVENT_SIDEBAND};
	room->slots += EVENT_MAX_ARGS;
}

static inline struct event *emit(const struct ctf_event *event, int64_t time_ns, int32_t cpu,
				 struct room *room)
{
	struct event *ev = room->events++;

	*ev = event->pattern;
	ev->time_ns = time_ns;
	ev->args = room->slots;
	ev->cpu = cpu;
	return ev;
}

// Once its slots are decoded.
static inline void complete(const struct ctf_event *event, struct event *ev, union arg_value *slots)
{
	if (event->repairs.are_needed)
		ctf_repairs_apply(&event->repairs, slots);
	if (event->has_extras)
		apply_extras(event, ev);
}

// An event whose slots are still to be decoded.
struct body {
	const struct ctf_event *event;
	const uint8_t *bytes;
	struct event *ev;
};

static void decode_bodies(const struct body *body, const struct body *end)
{
	for (; body < end; body++) {
		union arg_value *slots = (union arg_value *)body->ev->args; // the queue's own

		prefetch_to_write(slots + PREFETCH_SLOTS, 2 * (size_t)CACHE_LINE);
		ctf_plan_run_plain(&body->event->plan, body->bytes, slots, body->event->slot_count);
		complete(body->event, body->ev, slots);
	}
}

static bool has_plain_events(const struct ctf_stream *stream)
{
	const struct ctf_framing *framing = stream->framing;

	return stream->event->is_plain && framing->shortcut.is_plain && stream->dec.at % 8 == 0 &&
	       stream->dec.at + stream->event->plan.bits <= stream->quick_limit;
}

// What `add_event` and `ctf_stream_advance` would do for as long as events and headers are plain,
// which nearly all of LTTng's are, in half the instructions. It stops after an event's body.
//
// Most events have no argument that is wanted, and which have is hard to predict. So it walks the
// headers first, without a branch on that.
static void add_plain_events(struct ctf_stream *stream, struct room *out)
{
	const struct ctf_shortcut header = stream->framing->shortcut;
	const uint8_t *start = ctf_decoder_bytes(&stream->dec, stream->dec.at), *at = start;
	const uint8_t *end = ctf_decoder_bytes(&stream->dec, stream->quick_limit);
	const struct ctf_event *event = stream->event;
	const int32_t cpu = stream->cpu;
	uint64_t clock = stream->clock, offset_ns = (uint64_t)stream->framing->offset_ns;
	int64_t time_ns = stream->time_ns;
	struct room room = *out;
	const struct event *full =
		room.events + MIN(room.events_end - room.events, PLAIN_EVENTS_AT_ONCE);
	struct body bodies[PLAIN_EVENTS_AT_ONCE], *body = bodies;
	const struct event *fetched = room.unfetched->next, *last = room.unfetched->end;

	for (const uint8_t *next_header = at + event->plan.bits / 8;;) {
		__builtin_prefetch(fetched, 1);
		fetched += fetched < last;
		*body = (struct body){event, at, emit(event, time_ns, cpu, &room)};
		body += event->slots_needed != 0;
		room.slots += event->slots_needed;
		at = next_header;

		uint64_t id = load_u64(at, HOST_IS_BIG_ENDIAN) & header.id.mask;
		size_t bytes = id < header.id_count ? header.plain_bytes[id] : 0;

		if (!bytes || bytes > (size_t)(end - at) || room.events == full)
			break;
		next_header += bytes;
		event = header.events[id];
		if (event->slots_needed > (size_t)(room.slots_end - room.slots))
			break;

		uint64_t time = load_u64(at + header.time.offset / 8, HOST_IS_BIG_ENDIAN);
		uint64_t next =
			ctf_clock_advance(clock, time >> header.time.offset % 8, header.time.mask);

		if ((next | (next + offset_ns)) >= LATEST_TIME_NS ||
		    !ctf_packet_spans(&stream->packet, next))
			break;
		clock = next;
		time_ns = (int64_t)(next + offset_ns);
		at += header.bits / 8;
	}
	stream->dec.at += (uint64_t)(at - start) * 8;
	stream->clock = clock;
	stream->time_ns = time_ns;
	room.unfetched->next = fetched;
	decode_bodies(bodies, body);
	*out = room;
}

static struct error *add_event(struct ctf_stream *stream, const struct ctf_event *event,
			       struct room *room)
{
	union arg_value *slots = room->slots;
	uint64_t start = stream->dec.at;
	bool is_whole;

	TRY(ctf_stream_read(stream, &event->plan, slots, &is_whole));
	if (UNLIKELY(is_whole && stream->time_is_wild))
		ctf_stream_skip_wild(stream);
	if (UNLIKELY(!is_whole || stream->time_is_wild))
		return NULL;
	if (UNLIKELY(event->clock))
		stream->clock =
			ctf_clock_advance(stream->clock, (uint64_t)slots[event->clock->slot].number,
					  event->clock->bits.mask);

	struct event *ev = emit(event, stream->time_ns, stream->cpu, room);

	complete(event, ev, slots);
	room->slots += event->slot_count;
	stream->window.is_lent |= event->slot_count || event->keeps_record;
	if (event->keeps_record) {
		ev->source = keep_record(stream, event, start, room->slots);
		room->slots += slots_for_record(stream);
	}
	if (UNLIKELY(event->lacks_args))
		trace_note(stream->trace, ANOMALY_BAD_PAYLOAD, 1,
			   "%s lacks a field that it should have", ev->type->name.data);
	return NULL;
}

// Its class is compiled.
static size_t slots_for_next(const struct ctf_stream *stream)
{
	if (stream->next != CTF_NEXT_EVENT)
		return EVENT_MAX_ARGS;
	return stream->event->slots_needed +
	       (stream->event->keeps_record ? slots_for_record(stream) : 0);
}

static struct error *fill(struct ctf_stream *stream, struct ctf_types *types, struct room *out)
{
	struct room room = *out;

	// A window that is left behind lives as long as these events, so one is enough.
	while (room.events < room.events_end && stream->next != CTF_NEXT_END &&
	       !stream->window.left_behind.count) {
		bool is_event = stream->next == CTF_NEXT_EVENT;

		if (UNLIKELY(is_event && !stream->event))
			TRY(ctf_event_compile(stream->event_class, stream->framing, types,
					      stream->trace, &stream->event));

		if (UNLIKELY(slots_for_next(stream) > (size_t)(room.slots_end - room.slots)))
			break;
		if (UNLIKELY(!is_event))
			add_gap(stream, types, &room);
		else if (UNLIKELY(stream->event->failure))
			ctf_stream_abandon_packet(stream, stream->event->failure);
		else if (has_plain_events(stream))
			add_plain_events(stream, &room);
		else
			TRY(add_event(stream, stream->event, &room));
		TRY(ctf_stream_advance(stream));
	}
	*out = room;
	return NULL;
}

static void retire_block(struct ctf_queue *queue, struct sorter *sorter)
{
	sorter_retire(sorter, TAKE(queue->block), queue->slot_count * sizeof(*queue->block));
	queue->slot_count = queue->used_slots = 0;
}

struct error *ctf_queue_decode(struct ctf_queue *queue, struct ctf_types *types,
			       struct sorter *sorter, struct run *run)
{
	struct ctf_stream *stream = &queue->stream;
	size_t events = MAX(stream->window.pool->window_bytes / WINDOW_BYTES_PER_EVENT, 1);

	if (stream->next == CTF_NEXT_EVENT && !stream->event)
		TRY(ctf_event_compile(stream->event_class, stream->framing, types, stream->trace,
				      &stream->event));
	// Whatever comes first must fit.
	if (!queue->block || slots_for_next(stream) > queue->slot_count - queue->used_slots) {
		retire_block(queue, sorter);
		queue->slot_count =
			events * SLOTS_PER_EVENT * (stream->trace->request.fields ? 2 : 1) +
			slots_for_next(stream);
		queue->block = xrealloc(NULL, queue->slot_count, sizeof(*queue->block));
		prefetch_to_write(queue->block, PREFETCH_SLOTS * sizeof(*queue->block));
	}
	if (!queue->events)
		queue->events = xrealloc(NULL, events, sizeof(*queue->events));

	struct room room = {queue->events, queue->events + events, queue->block + queue->used_slots,
			    queue->block + queue->slot_count, &sorter->unfetched};

	TRY(fill(stream, types, &room));
	queue->used_slots = (size_t)(room.slots - queue->block);
	*run = (struct run){queue->events, room.events};
	return NULL;
}

int64_t ctf_queue_finish(struct ctf_queue *queue, struct sorter *sorter)
{
	if (queue->stream.next == CTF_NEXT_END) {
		retire_block(queue, sorter);
		free(TAKE(queue->events));
	}
	ctf_window_retire_left_behind(&queue->stream.window, sorter);
	return queue->stream.next == CTF_NEXT_END ? MERGE_ENDED : queue->stream.time_ns;
}

void ctf_queue_deinit(struct ctf_queue *queue)
{
	ctf_stream_deinit(&queue->stream);
	free(queue->events);
	free(queue->block);
}
