// trace-cmd's trace.dat: the pages of every CPU and instance, merged by time.
#include <inttypes.h>

#include "base/limits.h"
#include "base/units.h"
#include "readers/tracedat/pages.h"
#include "readers/tracedat/types.h"
#include "trace/copies.h"
#include "trace/merge.h"

// Every payload starts with its type's id, two bytes of flags, and the tid.
enum { COMMON_TID_OFFSET = 4, COMMON_SIZE = 8 };

struct stream {
	struct pages pages;
	enum page_item item; // its next, whose time is in the merge
};

struct tracedat {
	struct dat_file file;
	struct dat_types types;
	struct stream *streams;
	size_t stream_count;
	struct merge merge;
	uint64_t held_bytes, read_bytes, total_bytes;
	struct copies copies;

	struct buffer names;
	struct str names_left;
	size_t name_count;
	const struct event_type *name_type, *lost_type;
	union arg_value args[BATCH_EVENTS][EVENT_MAX_ARGS]; // of the batch's sideband
};

static int probe(UNUSED const struct input *input, struct str head)
{
	return str_starts(head, DAT_MAGIC) ? 100 : 0;
}

// Finds the stream's next item, and returns its time. A gap keeps that of the event before it.
static inline int64_t next_item(struct tracedat *self, struct stream *stream, int64_t now_ns)
{
	stream->item = pages_next(&stream->pages);
	if (LIKELY(stream->item == ITEM_EVENT))
		return dat_clock_time(&self->file.clock, stream->pages.extent.cpu,
				      stream->pages.stamp);
	return stream->item == ITEM_END ? MERGE_ENDED : now_ns;
}

static struct error *refill(struct tracedat *self, struct stream *stream, int64_t *time_ns)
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
		*time_ns = next_item(self, stream, *time_ns);
	} while (stream->item == ITEM_REFILL);
	self->file.trace->progress = MIN((double)self->read_bytes / (double)self->total_bytes, 1);
	return NULL;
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
	// Small enough for all blocks to stay in the cache, and large enough to spare system calls.
	enum { ALL_BLOCKS_BYTES = 4 << 20, LARGEST_BLOCK = 128 << 10 };
	size_t count = self->file.extents.count;

	self->streams = xcalloc(count + 1, sizeof(*self->streams));
	self->total_bytes = input_size(self->file.trace->input);
	sort_items(self->file.extents.items, count, sizeof(struct dat_extent), compare_extents);
	merge_reset(&self->merge, count);
	ARRAY_EACH(extent, self->file.extents) {
		size_t slot = self->stream_count++;
		struct stream *stream = &self->streams[slot];
		int64_t time_ns = 0;

		pages_init(&stream->pages, &self->file, extent,
			   MIN(ALL_BLOCKS_BYTES / count, LARGEST_BLOCK));
		TRY(refill(self, stream, &time_ns));
		merge_enter(&self->merge, slot, time_ns);
	}
	merge_start(&self->merge);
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

	for (size_t i = 0; i < self->stream_count; i++)
		pages_deinit(&self->streams[i].pages);
	free(self->streams);
	merge_deinit(&self->merge);
	copies_deinit(&self->copies);
	buffer_deinit(&self->names);
	dat_types_deinit(&self->types);
	dat_file_deinit(&self->file);
	free(self);
}

// Returns its arguments, for the caller to set.
static union arg_value *add_sideband(struct tracedat *self, struct batch *batch,
				     const struct event_type *type, int32_t cpu, int64_t time_ns)
{
	union arg_value *args = self->args[batch->count];

	batch->events[batch->count++] = (struct event){
		.time_ns = time_ns,
		.type = type,
		.args = args,
		.tid = NO_ID,
		.pid = NO_ID,
		.cpu = cpu,
		.kind = (uint8_t)type->kind,
		.flags = EVENT_SIDEBAND | EVENT_UNTIMED,
	};
	return args;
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

		union arg_value *args = add_sideband(self, batch, self->name_type, NO_ID, 0);

		self->name_count++;
		args[TASK_TID].number = (int64_t)tid;
		args[TASK_NAME].text = str_head(name, DAT_LONGEST_NAME);
		args[TASK_PID].number = UNKNOWN;
	}
}

static bool is_second_copy(struct tracedat *self, const struct pages *pages, const struct event *ev)
{
	struct str payload = {(const char *)pages->payload, pages->payload_size};

	return copies_match(&self->copies, ev, pages,
			    str_hash(str_skip(payload, COMMON_TID_OFFSET)));
}

static inline struct error *add_event(struct tracedat *self, struct batch *batch,
				      struct stream *stream, int64_t time_ns)
{
	const struct pages *pages = &stream->pages;
	struct trace *trace = self->file.trace;

	if (UNLIKELY(pages->payload_size < COMMON_SIZE)) {
		trace_note(trace, ANOMALY_BAD_RECORD, 1,
			   "CPU %" PRIu32 " at %s s: too short for an event", pages->extent.cpu,
			   format_time(time_ns).text);
		return NULL;
	}

	uint16_t id = load_u16(pages->payload, pages->swap);
	int32_t tid = (int32_t)load_u32(pages->payload + COMMON_TID_OFFSET, pages->swap);
	struct event *ev = &batch->events[batch->count];

	if (UNLIKELY(!dat_types_find(&self->types, id)))
		TRY(dat_types_add(&self->types, id));
	ev->time_ns = time_ns;
	ev->source = &self->file.instances.items[pages->extent.instance];
	ev->tid = MAX(tid, NO_ID);
	ev->pid = NO_ID;
	ev->cpu = (int32_t)pages->extent.cpu;
	ev->flags = 0;
	tracepoint_fill(trace, dat_types_find(&self->types, id), pages->payload,
			pages->payload_size, ev);
	if (UNLIKELY(self->file.instances.count > 1) && ev->kind != EV_OTHER &&
	    is_second_copy(self, pages, ev))
		ev->kind = EV_OTHER;
	batch->count++;
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	struct tracedat *self = trace->state;

	add_names(self, batch);
	while (batch->count < BATCH_EVENTS && !merge_is_empty(&self->merge)) {
		size_t slot = merge_first(&self->merge);
		struct stream *stream = &self->streams[slot];
		int64_t time_ns = merge_first_time(&self->merge);

		if (LIKELY(stream->item == ITEM_EVENT)) {
			TRY(add_event(self, batch, stream, time_ns));
		} else if (stream->item == ITEM_GAP) {
			add_sideband(self, batch, self->lost_type,
				     (int32_t)stream->pages.extent.cpu, time_ns)[LOST_COUNT]
				.number = stream->pages.lost;
		} else if (batch->count) {
			break; // the batch may borrow from the block that a refill replaces
		} else {
			TRY(refill(self, stream, &time_ns));
			merge_advance(&self->merge, slot, time_ns);
			continue;
		}
		merge_advance(&self->merge, slot, next_item(self, stream, time_ns));
	}
	batch->is_last = merge_is_empty(&self->merge);
	return NULL;
}

static void keep_batch(UNUSED struct trace *trace, struct batch *batch, struct kept *kept)
{
	for (struct event *ev = batch->events; ev < batch->events + batch->count; ev++)
		ev->args = kept_copy(kept, ev->args,
				     ev->flags & EVENT_SIDEBAND
					     ? EVENT_MAX_ARGS * sizeof(union arg_value)
					     : (size_t)ev->args_size + PAYLOAD_SLACK);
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
