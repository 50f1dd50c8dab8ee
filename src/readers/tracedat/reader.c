// trace-cmd's trace.dat: the pages of every CPU and instance, merged by time.
#include <inttypes.h>

#include "base/limits.h"
#include "base/units.h"
#include "readers/tracedat/pages.h"
#include "readers/tracedat/types.h"
#include "trace/copies.h"
#include "trace/sorter.h"

// Every payload starts with its type's id, two bytes of flags, and the tid.
enum { COMMON_TID_OFFSET = 4, COMMON_SIZE = 8 };

struct stream {
	struct pages pages;
	enum page_item item; // its next
	int64_t time_ns; // of that item
	event_list events; // of its run
	union arg_value *gap_args; // if that run starts with a gap
};

struct tracedat {
	struct dat_file file;
	struct dat_types types;
	struct stream *streams;
	size_t stream_count;
	struct sorter sorter;
	void *origins[BATCH_EVENTS]; // the stream of each event, if there are several instances
	uint64_t held_bytes, read_bytes, total_bytes;
	struct copies copies;

	struct buffer names;
	struct str names_left;
	size_t name_count;
	const struct event_type *name_type, *lost_type;
};

static int probe(UNUSED const struct input *input, struct str head)
{
	return str_starts(head, DAT_MAGIC) ? 100 : 0;
}

// Finds the stream's next item. A gap has the time of the event before it.
static ALWAYS_INLINE void next_item(struct tracedat *self, struct stream *stream)
{
	stream->item = pages_next(&stream->pages);
	if (LIKELY(stream->item == ITEM_EVENT))
		stream->time_ns = dat_clock_time(&self->file.clock, stream->pages.extent.cpu,
						 stream->pages.stamp);
	else if (stream->item == ITEM_END)
		stream->time_ns = MERGE_ENDED;
}

static struct error *refill(struct tracedat *self, struct stream *stream)
{
	enum { MOST_HELD_BYTES = 8 * LIMIT_METADATA_BYTES };
	struct pages *pages = &stream->pages;

	do {
		self->held_bytes -= pages->block.capacity;
		TRY(pages_refill(pages));
		self->held_bytes += pages->block.capacity;
		self->read_bytes += pages->offset - pages->block_offset;
		if (self->held_bytes > MOST_HELD_BYTES)
			return error_at(
				pages->block_offset,
				"its CPUs' current pages take over %d MB, which is the limit",
				MOST_HELD_BYTES >> 20);
		next_item(self, stream);
	} while (stream->item == ITEM_REFILL);
	self->file.trace->progress = MIN((double)self->read_bytes / (double)self->total_bytes, 1);
	return NULL;
}

static struct event sideband_event(const struct event_type *type, const union arg_value *args,
				   int32_t cpu, int64_t time_ns)
{
	return (struct event){
		.time_ns = time_ns,
		.type = type,
		.args = args,
		.tid = NO_ID,
		.pid = NO_ID,
		.cpu = cpu,
		.kind = (uint8_t)type->kind,
		.flags = EVENT_SIDEBAND | EVENT_UNTIMED,
	};
}

static inline struct error *add_event(struct tracedat *self, struct stream *stream)
{
	const struct pages *pages = &stream->pages;
	struct trace *trace = self->file.trace;

	if (UNLIKELY(pages->payload_size < COMMON_SIZE)) {
		trace_note(trace, ANOMALY_BAD_RECORD, 1,
			   "CPU %" PRIu32 " at %s s: too short for an event", pages->extent.cpu,
			   format_time(stream->time_ns).text);
		return NULL;
	}

	uint16_t id = load_u16(pages->payload, pages->swap);
	int32_t tid = (int32_t)load_u32(pages->payload + COMMON_TID_OFFSET, pages->swap);

	if (UNLIKELY(!dat_types_find(&self->types, id)))
		TRY(dat_types_add(&self->types, id));
	ARRAY_RESERVE(stream->events, stream->events.count + 1);

	struct event *ev = &stream->events.items[stream->events.count++];

	ev->time_ns = stream->time_ns;
	ev->source = &self->file.instances.items[pages->extent.instance];
	ev->tid = MAX(tid, NO_ID);
	ev->pid = NO_ID;
	ev->cpu = (int32_t)pages->extent.cpu;
	ev->flags = 0;
	tracepoint_fill(trace, dat_types_find(&self->types, id), pages->payload,
			pages->payload_size, ev);
	return NULL;
}

// A run is some events of one block, perhaps after a gap.
static struct error *decode(void *context, void *chunk, struct run *run)
{
	enum { BLOCK_BYTES_PER_EVENT = 128 };
	struct tracedat *self = context;
	struct stream *stream = chunk;
	size_t most = stream->pages.block_size / BLOCK_BYTES_PER_EVENT + 1;

	stream->events.count = 0;
	if (stream->item == ITEM_REFILL)
		return refill(self, stream);
	if (stream->item == ITEM_GAP) {
		stream->gap_args = xcalloc(EVENT_MAX_ARGS, sizeof(union arg_value));
		stream->gap_args[LOST_COUNT].number = stream->pages.lost;
		ARRAY_PUSH(stream->events,
			   sideband_event(self->lost_type, stream->gap_args,
					  (int32_t)stream->pages.extent.cpu, stream->time_ns));
		next_item(self, stream);
	}
	for (; stream->item == ITEM_EVENT && stream->events.count < most; next_item(self, stream))
		TRY(add_event(self, stream));
	if (stream->events.count)
		*run = (struct run){stream->events.items,
				    stream->events.items + stream->events.count};
	return NULL;
}

static int64_t finish(void *context, void *chunk)
{
	struct tracedat *self = context;
	struct stream *stream = chunk;
	struct buffer *block = &stream->pages.block;

	sorter_retire(&self->sorter, TAKE(stream->gap_args),
		      EVENT_MAX_ARGS * sizeof(union arg_value));
	if (stream->item == ITEM_REFILL) {
		self->held_bytes -= block->capacity;
		sorter_retire(&self->sorter, block->data, block->capacity);
		*block = (struct buffer){0};
	}
	return stream->time_ns;
}

// Equal times go by CPU, as in trace-cmd.
static int compare_extents(const void *left, const void *right)
{
	const struct dat_extent *a = left, *b = right;

	if (a->cpu != b->cpu)
		return COMPARE(a->cpu, b->cpu);
	return a->instance != b->instance ? COMPARE(a->instance, b->instance)
					  : COMPARE(a->offset, b->offset);
}

static struct error *open_streams(struct tracedat *self)
{
	static const struct sorter_ops ops = {.decode = decode, .finish = finish};
	size_t count = self->file.extents.count;

	self->streams = xcalloc(count + 1, sizeof(*self->streams));
	self->total_bytes = input_size(self->file.trace->input);
	sort_items(self->file.extents.items, count, sizeof(struct dat_extent), compare_extents);
	sorter_init(&self->sorter, &ops, self, count);
	self->sorter.origins = self->file.instances.count > 1 ? self->origins : NULL;
	ARRAY_EACH(extent, self->file.extents) {
		struct stream *stream = &self->streams[self->stream_count++];

		pages_init(&stream->pages, &self->file, extent, sorter_stream_bytes(count));
		TRY(refill(self, stream));
		sorter_add_stream(&self->sorter, stream, stream->time_ns);
	}
	sorter_start_streams(&self->sorter);
	return NULL;
}

static struct error *open_trace(struct trace *trace)
{
	struct tracedat *self = trace->state = NEW(struct tracedat);

	self->types.file = &self->file;
	TRY(dat_file_open(&self->file, trace));
	if (trace->request.formats_path)
		TRY(format_set_load(&self->file.formats, trace->request.formats_path));
	TRY(dat_file_read_text(&self->file, &self->file.names, &self->names));
	self->names_left = buffer_view(&self->names);
	self->name_type = trace_sideband_type(trace, EV_NAME_HINT);
	self->lost_type = trace_sideband_type(trace, EV_LOST);
	return open_streams(self);
}

static void close_trace(struct trace *trace)
{
	struct tracedat *self = trace->state;

	for (size_t i = 0; i < self->stream_count; i++) {
		pages_deinit(&self->streams[i].pages);
		free(self->streams[i].events.items);
		free(self->streams[i].gap_args);
	}
	free(self->streams);
	sorter_deinit(&self->sorter, NULL);
	copies_deinit(&self->copies);
	buffer_deinit(&self->names);
	dat_types_deinit(&self->types);
	dat_file_deinit(&self->file);
	free(self);
}

// Lines of "TID NAME". The kernel keeps them in a small cache, which is saved when recording ends.
static void add_names(struct tracedat *self, struct batch *batch)
{
	enum { MOST_NAMES = 1 << 16 }; // twice what the cache can hold
	struct str line, number, name;
	uint64_t tid;

	while (batch->count < BATCH_EVENTS && self->name_count < MOST_NAMES &&
	       str_split(&self->names_left, '\n', &line)) {
		if (!str_cut(line, " ", &number, &name) || !str_to_uint(number, &tid) || !tid ||
		    tid > INT32_MAX || str_is(name, "<...>"))
			continue;

		union arg_value *args =
			arena_alloc(&self->file.trace->arena, EVENT_MAX_ARGS * sizeof(*args));

		batch->events[batch->count++] = sideband_event(self->name_type, args, NO_ID, 0);
		self->name_count++;
		args[TASK_TID].number = (int64_t)tid;
		args[TASK_NAME].text = str_head(name, DAT_LONGEST_NAME);
		args[TASK_PID].number = UNKNOWN;
	}
}

static void mute_if_copy(struct tracedat *self, const struct stream *stream, struct event *ev)
{
	if (ev->kind == EV_OTHER || ev->flags & EVENT_SIDEBAND)
		return;

	struct str payload = {ev->args, ev->args_size};

	if (copies_match(&self->copies, ev, stream, str_hash(str_skip(payload, COMMON_TID_OFFSET))))
		ev->kind = EV_OTHER;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct tracedat *self = trace->state;

	add_names(self, batch);
	if (batch->count)
		return NULL;
	TRY(sorter_fill(&self->sorter, batch->events, BATCH_EVENTS, &batch->count));
	for (size_t i = 0; self->sorter.origins && i < batch->count; i++)
		mute_if_copy(self, self->origins[i], &batch->events[i]);
	batch->is_last = sorter_is_done(&self->sorter);
	return NULL;
}

static void keep_batch(struct trace *trace, struct kept *kept)
{
	sorter_keep(&((struct tracedat *)trace->state)->sorter, kept);
}

const struct reader tracedat_reader = {
	.name = "trace-dat",
	.description = "trace.dat of trace-cmd, versions 6 and 7",
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
	.keep = keep_batch,
};
