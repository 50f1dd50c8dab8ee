// CTF 1.8 and CTF 2: the streams of every trace in a folder, merged by time.
#include "base/limits.h"
#include "readers/ctf/events.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/stream.h"
#include "trace/merge.h"

enum {
	// All windows together hold about this much, however many streams there are.
	WINDOWS_BYTES = 16 << 20,
	LARGEST_WINDOW_BYTES = 64 << 10,
	SMALLEST_WINDOW_BYTES = 1 << 10,

	BATCH_SLOTS = BATCH_EVENTS * 16 + CTF_MAX_SLOTS,
	BATCH_BYTES = 2 << 20, // a batch ends early once it keeps this much alive
	REMEMBERED_NAMES = 1024,
};

// The name and pid that a context last gave to a tid.
struct known_name {
	int32_t tid, pid;
	size_t length;
	char text[32];
};

struct ctf {
	struct ctf_catalog catalog;
	struct ctf_pool pool;
	struct ctf_types types;
	struct ctf_stream *streams;
	size_t stream_count;
	struct merge merge;
	const struct event_type *lost_type, *name_type;
	struct known_name names[REMEMBERED_NAMES];

	// What the current batch points to.
	union arg_value *free_slots;
	struct arena copies;
	size_t copied_bytes;
	struct ctf_record records[BATCH_EVENTS];
	union arg_value slots[BATCH_SLOTS];
};

static int ctf_probe(const struct input *input, struct str head)
{
	if (input_is_folder(input))
		return ctf_folder_has_trace(input_path(input)) ? 80 : 0;
	// A stream file is claimed only to say that it is not enough.
	return ctf_metadata_detect(head) || str_starts(head, "\xc1\x1f\xfc\xc1") ||
			       str_starts(head, "\xc1\xfc\x1f\xc1")
		       ? 100
		       : 0;
}

// Whether the file says which stream it is a part of. Old LTTng has one stream for each CPU.
static bool is_identified(const struct ctf_file *file)
{
	enum ctf_tracer tracer = ctf_tracer_of(file->schema);

	return file->is_readable &&
	       (file->has_instance ||
		(file->cpu != NO_ID && (tracer == CTF_LTTNG_KERNEL || tracer == CTF_LTTNG_USER)));
}

// 0 if two files are of one stream. A trace's UUID joins the folders of a rotated session.
static int compare_streams(const struct ctf_file *a, const struct ctf_file *b)
{
	int order = COMPARE(a->is_identified, b->is_identified);

	if (!order && !a->is_identified)
		return COMPARE(a->rank, b->rank);
	if (!order)
		order = COMPARE(a->schema->has_uuid, b->schema->has_uuid);
	if (!order)
		order = a->schema->has_uuid
				? memcmp(a->schema->uuid, b->schema->uuid, CTF_UUID_BYTES)
				: COMPARE(a->folder, b->folder);
	if (!order)
		order = COMPARE(a->stream_class, b->stream_class);
	if (!order)
		order = COMPARE(a->instance, b->instance);
	return order ? order : COMPARE(a->cpu, b->cpu);
}

static int compare_files(const void *left, const void *right)
{
	const struct ctf_file *a = left, *b = right;
	int order = compare_streams(a, b);

	if (!order)
		order = COMPARE(a->begin_ns, b->begin_ns);
	return order ? order : COMPARE(a->rank, b->rank);
}

static inline void requeue(struct ctf *self, size_t slot)
{
	const struct ctf_stream *stream = &self->streams[slot];

	if (UNLIKELY(stream->next == CTF_NEXT_END))
		merge_clear(&self->merge, slot);
	else
		merge_set(&self->merge, slot, stream->time_ns, stream->file->rank);
}

static struct error *start_streams(struct ctf *self, struct trace *trace)
{
	struct ctf_file *files = self->catalog.files.items;
	size_t count = self->catalog.files.count, streams = 0;

	sort_items(files, count, sizeof(*files), compare_files);
	for (size_t i = 0; i < count; i++)
		streams += !i || compare_streams(&files[i - 1], &files[i]);
	if (streams > LIMIT_STREAMS)
		return error_create(ERR_BAD_DATA, "it has over %d streams, which is the limit",
				    LIMIT_STREAMS);
	self->pool.window_bytes = MAX(MIN(WINDOWS_BYTES / (streams + 1), LARGEST_WINDOW_BYTES),
				      SMALLEST_WINDOW_BYTES);
	self->streams = xcalloc(streams + 1, sizeof(*self->streams));
	merge_reserve(&self->merge, streams);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		size_t slot = self->stream_count++;

		while (end < count && !compare_streams(&files[first], &files[end]))
			end++;
		TRY(ctf_stream_init(&self->streams[slot], trace, &self->pool, &files[first],
				    end - first));
		requeue(self, slot);
	}
	return NULL;
}

static struct error *ctf_open(struct trace *trace)
{
	struct ctf *self = trace->state = NEW(struct ctf);

	self->pool.window_bytes = SMALLEST_WINDOW_BYTES;
	self->lost_type = trace_sideband_type(trace, EV_LOST);
	self->name_type = trace_sideband_type(trace, EV_NAME);
	TRY(ctf_catalog_fill(&self->catalog, trace));
	for (size_t i = 0; i < self->catalog.schemas.count; i++)
		if (self->catalog.schemas.items[i])
			ctf_tracer_describe(self->catalog.schemas.items[i], trace);
	ARRAY_EACH(file, self->catalog.files) {
		TRY(ctf_file_survey(file, trace, &self->pool));
		file->is_identified = is_identified(file);
		self->pool.file_bytes += (double)file->size;
	}
	return start_streams(self, trace);
}

static void ctf_close(struct trace *trace)
{
	struct ctf *self = trace->state;

	for (size_t i = 0; i < self->stream_count; i++)
		ctf_stream_deinit(&self->streams[i]);
	free(self->streams);
	merge_deinit(&self->merge);
	ctf_pool_deinit(&self->pool);
	ctf_types_deinit(&self->types);
	ctf_catalog_deinit(&self->catalog);
	arena_deinit(&self->copies);
	free(self);
}

// Returns the arguments, which the caller fills.
static union arg_value *add_sideband(struct ctf *self, struct batch *batch, struct event like,
				     const struct event_type *type)
{
	union arg_value *args = self->free_slots;

	self->free_slots += EVENT_MAX_ARGS;
	like.type = type;
	like.kind = (uint8_t)type->kind;
	like.flags = (like.flags & EVENT_UNTIMED) | EVENT_SIDEBAND;
	like.args = args;
	like.source = NULL;
	batch->events[batch->count++] = like;
	return args;
}

static void add_gap(struct ctf *self, const struct ctf_stream *stream, struct batch *batch)
{
	struct event like = {
		.time_ns = stream->time_ns, .tid = NO_ID, .pid = NO_ID, .cpu = stream->cpu};

	add_sideband(self, batch, like, self->lost_type)[LOST_COUNT].number = stream->lost;
}

// Puts an EV_NAME before the batch's last event, unless its task is known by that name.
static void tell_name(struct ctf *self, struct batch *batch, struct str name)
{
	struct event ev = batch->events[batch->count - 1];
	struct known_name *known = &self->names[ev.tid % REMEMBERED_NAMES];

	if (known->tid == ev.tid && known->pid == ev.pid &&
	    str_equal(name, (struct str){known->text, known->length}))
		return;
	*known = (struct known_name){ev.tid, ev.pid, MIN(name.length, sizeof(known->text))};
	memcpy(known->text, name.data, known->length);
	batch->count--;

	union arg_value *args = add_sideband(self, batch, ev, self->name_type);

	args[TASK_TID].number = ev.tid;
	args[TASK_NAME].text = name;
	args[TASK_PID].number = known_if(ev.pid != NO_ID, ev.pid);
	batch->events[batch->count++] = ev;
}

static inline int32_t extra_id(const struct ctf_event *event, const union arg_value *slots,
			       enum ctf_extra extra, int32_t end)
{
	uint16_t slot = event->extras[extra];

	return slot != CTF_NO_SLOT && (uint64_t)slots[slot].number < (uint64_t)end
		       ? (int32_t)slots[slot].number
		       : NO_ID;
}

static void apply_extras(struct ctf *self, struct batch *batch, const struct ctf_event *event)
{
	enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 }; // the kernel's trace flags
	struct event *ev = &batch->events[batch->count - 1];
	const union arg_value *slots = ev->args;
	int32_t flags = extra_id(event, slots, CTF_TRACE_FLAGS, INT32_MAX);
	int32_t cpu = extra_id(event, slots, CTF_OWN_CPU, LIMIT_CPUS);

	ev->tid = extra_id(event, slots, CTF_TID, INT32_MAX);
	ev->pid = extra_id(event, slots, CTF_PID, INT32_MAX);
	if (cpu != NO_ID)
		ev->cpu = cpu;
	if (flags > 0)
		ev->flags |= (flags & (IN_HARDIRQ | IN_NMI) ? EVENT_HARDIRQ : 0) |
			     (flags & IN_SOFTIRQ ? EVENT_SOFTIRQ : 0);
	if (event->extras[CTF_TASK_NAME] != CTF_NO_SLOT && ev->tid > 0)
		tell_name(self, batch, slots[event->extras[CTF_TASK_NAME]].text);
}

static const void *copy_for_batch(struct ctf *self, const void *bytes, size_t size)
{
	void *copy = arena_alloc(&self->copies, size + CTF_SLACK);

	self->copied_bytes += size;
	return size ? memcpy(copy, bytes, size) : copy;
}

// The stream moves on before anyone asks for the fields.
static void keep_for_fields(struct ctf *self, const struct ctf_stream *stream, uint64_t start,
			    struct ctf_record *record)
{
	record->data = ctf_decoder_bytes(&stream->dec, start);
	record->start = start;
	record->end = stream->dec.at;
	record->stream_slot_count = stream->slot_count;
	record->stream_slots = copy_for_batch(self, stream->dec.stream_slots,
					      stream->slot_count * sizeof(union arg_value));
	record->head = STR_UNKNOWN;
	if (stream->framing->has_own_packet_fields)
		record->head =
			(struct str){copy_for_batch(self, stream->head.data, stream->head.length),
				     stream->head.length};
}

static inline struct error *add_event(struct ctf *self, struct trace *trace,
				      struct ctf_stream *stream, struct batch *batch)
{
	if (UNLIKELY(!stream->event_class->compiled))
		TRY(ctf_event_compile(stream->event_class, stream->framing, &self->types, trace));

	const struct ctf_event *event = stream->event_class->compiled;
	struct ctf_record *record = &self->records[batch->count];
	union arg_value *slots = self->free_slots;
	uint64_t start = stream->dec.at;
	bool is_whole;

	if (UNLIKELY(event->failure)) {
		ctf_stream_abandon_packet(stream, event->failure);
		return NULL;
	}
	memcpy(slots, event->blank, sizeof(event->blank));
	TRY(ctf_stream_read(stream, event->plan, slots, &is_whole));
	if (UNLIKELY(!is_whole))
		return NULL;
	self->free_slots += event->slot_count;
	record->event = event;
	batch->events[batch->count++] = (struct event){.time_ns = stream->time_ns,
						       .type = event->type,
						       .args = slots,
						       .source = record,
						       .tid = NO_ID,
						       .pid = NO_ID,
						       .cpu = stream->cpu,
						       .kind = event->kind,
						       .flags = event->flags};
	if (event->repairs.are_needed)
		ctf_repairs_apply(&event->repairs, slots);
	if (UNLIKELY(trace->request.fields))
		keep_for_fields(self, stream, start, record);
	if (UNLIKELY(event->lacks_args))
		trace_note(trace, ANOMALY_BAD_PAYLOAD, 1, "%s lacks a field that it should have",
			   event->type->name.data);
	if (event->has_extras)
		apply_extras(self, batch, event);
	return NULL;
}

// An event may bring a name with it.
static inline bool has_room(const struct ctf *self, const struct batch *batch)
{
	return batch->count < BATCH_EVENTS - 1 &&
	       self->free_slots <= self->slots + BATCH_SLOTS - CTF_MAX_SLOTS - EVENT_MAX_ARGS &&
	       self->pool.retired_bytes + self->copied_bytes < BATCH_BYTES;
}

static void start_batch(struct ctf *self)
{
	ctf_pool_next_batch(&self->pool);
	arena_reset(&self->copies);
	self->copied_bytes = 0;
	self->free_slots = self->slots;
}

static struct error *ctf_next(struct trace *trace, struct batch *batch)
{
	struct ctf *self = trace->state;

	// An empty batch would mean the end, and damage can fill one without adding an event.
	while (!batch->count && !merge_is_empty(&self->merge)) {
		start_batch(self);
		while (has_room(self, batch) && !merge_is_empty(&self->merge)) {
			size_t slot = merge_first(&self->merge);
			struct ctf_stream *stream = &self->streams[slot];

			if (LIKELY(stream->next == CTF_NEXT_EVENT))
				TRY(add_event(self, trace, stream, batch));
			else
				add_gap(self, stream, batch);
			TRY(ctf_stream_advance(stream));
			requeue(self, slot);
		}
	}
	trace->progress = MIN(self->pool.read_bytes / (self->pool.file_bytes + 1), 1);
	return NULL;
}

const struct reader ctf_reader = {
	.name = "ctf",
	.description = "a CTF 1.8 or CTF 2 folder, from LTTng or `perf data convert --to-ctf`",
	.probe = ctf_probe,
	.open = ctf_open,
	.next = ctf_next,
	.close = ctf_close,
};
