// CTF 1.8 and CTF 2: the streams of every trace in a folder, merged by time.
#include "base/limits.h"
#include "base/name_equal.h"
#include "base/units.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/sessions.h"
#include "trace/merge.h"

enum {
	// All windows together hold about this much, however many streams there are.
	WINDOWS_BYTES = 16 << 20,
	LARGEST_WINDOW_BYTES = 64 << 10,
	SMALLEST_WINDOW_BYTES = 1 << 10,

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
	struct ctf_queue *queues; // one for each stream
	size_t queue_count;
	struct merge merge;
	struct ctf_sessions sessions;
	int64_t lift_ns; // added to the clocks, since the merge takes no time before 0
	struct known_name names[REMEMBERED_NAMES];
	union arg_value name_args[BATCH_EVENTS][EVENT_MAX_ARGS];
	bool uses_name_args; // the batch does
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

// A queue that is empty takes its turn at the time of what its stream has next.
static inline int64_t turn_of(const struct ctf_queue *queue)
{
	if (queue->next != queue->end)
		return queue->next->time_ns;
	return queue->stream.next != CTF_NEXT_END || queue->block ? queue->stream.time_ns
								  : MERGE_ENDED;
}

struct stream_files {
	const struct ctf_file *first;
	size_t count;
};

typedef ARRAY(struct stream_files) stream_list;

static int compare_ranks(const void *left, const void *right)
{
	const struct stream_files *a = left, *b = right;

	return COMPARE(a->first->rank, b->first->rank);
}

// In the order in which their events come if they have the same time.
static void list_streams(struct ctf_catalog *catalog, stream_list *streams)
{
	sort_items(catalog->files.items, catalog->files.count, sizeof(struct ctf_file),
		   compare_files);
	ARRAY_EACH(file, catalog->files) {
		if (!streams->count || compare_streams(file - 1, file))
			ARRAY_PUSH(*streams, (struct stream_files){file});
		streams->items[streams->count - 1].count++;
	}
	sort_items(streams->items, streams->count, sizeof(struct stream_files), compare_ranks);
}

static struct error *start_streams(struct ctf *self, struct trace *trace)
{
	stream_list streams = {0};

	list_streams(&self->catalog, &streams);

	SCOPED_FREE struct stream_files *files = streams.items;

	if (streams.count > LIMIT_STREAMS)
		return error_create(ERR_BAD_DATA, "it has over %d streams, which is the limit",
				    LIMIT_STREAMS);
	self->pool.window_bytes =
		MAX(MIN(WINDOWS_BYTES / (streams.count + 1), LARGEST_WINDOW_BYTES),
		    SMALLEST_WINDOW_BYTES);
	self->queues = xcalloc(streams.count + 1, sizeof(*self->queues));
	merge_reset(&self->merge, streams.count);
	for (size_t slot = 0; slot < streams.count; slot++) {
		struct ctf_queue *queue = &self->queues[self->queue_count++];

		TRY(ctf_stream_init(&queue->stream, trace, &self->pool, files[slot].first,
				    files[slot].count));
		merge_enter(&self->merge, slot, turn_of(queue));
	}
	merge_start(&self->merge);
	ctf_sessions_survey(&self->sessions, self->queues, self->queue_count);
	return NULL;
}

static void lift_clocks(struct ctf *self)
{
	const int64_t most_s = LATEST_TIME_NS / NS_PER_S / 2;
	int64_t lift_s = 0;

	ARRAY_EACH(schema, self->catalog.schemas)
		for (size_t i = 0; *schema && i < (*schema)->clocks.count; i++)
			lift_s = MAX(lift_s, ctf_clock_seconds_before_origin(
						     &(*schema)->clocks.items[i], most_s));
	ARRAY_EACH(schema, self->catalog.schemas)
		if (*schema)
			(*schema)->lift_s = lift_s;
	self->lift_ns = lift_s * NS_PER_S;
}

static bool declares_switches(const struct ctf_catalog *catalog)
{
	ARRAY_EACH(schema, catalog->schemas)
		for (size_t i = 0; *schema && i < (*schema)->events.count; i++)
			if (str_ends((*schema)->events.items[i]->name, "sched_switch"))
				return true;
	return false;
}

// What follows the scheduler takes 0 for the beginning of time.
static void keep_switches_lifted(struct ctf *self, struct trace *trace)
{
	if (merge_first_time(&self->merge) >= self->lift_ns || !declares_switches(&self->catalog))
		return;
	trace_note(trace, ANOMALY_SHIFTED_CLOCK, 1, "every time is shown %s s later",
		   format_count(self->lift_ns / NS_PER_S).text);
	self->lift_ns = 0;
}

static struct error *ctf_open(struct trace *trace)
{
	struct ctf *self = trace->state = NEW(struct ctf);

	self->pool.window_bytes = SMALLEST_WINDOW_BYTES;
	self->types.lost = trace_sideband_type(trace, EV_LOST);
	self->types.name = trace_sideband_type(trace, EV_NAME);
	self->types.name_hint = trace_sideband_type(trace, EV_NAME_HINT);
	TRY(ctf_catalog_fill(&self->catalog, trace));
	TRY(ctf_sessions_check_hosts(&self->catalog));
	lift_clocks(self);
	for (size_t i = 0; i < self->catalog.schemas.count; i++)
		if (self->catalog.schemas.items[i])
			ctf_tracer_describe(self->catalog.schemas.items[i], trace);
	ARRAY_EACH(file, self->catalog.files) {
		TRY(ctf_file_survey(file, trace, &self->pool));
		file->is_identified = is_identified(file);
		self->pool.file_bytes += (double)file->size;
	}
	TRY(start_streams(self, trace));
	keep_switches_lifted(self, trace);
	return NULL;
}

static void ctf_close(struct trace *trace)
{
	struct ctf *self = trace->state;

	for (size_t i = 0; i < self->queue_count; i++)
		ctf_queue_deinit(&self->queues[i]);
	free(self->queues);
	merge_deinit(&self->merge);
	copies_deinit(&self->sessions.copies);
	ctf_pool_deinit(&self->pool);
	ctf_types_deinit(&self->types);
	ctf_catalog_deinit(&self->catalog);
	free(self);
}

// Makes an EV_NAME, if the event's context gives its task a name that it is not known by.
static bool tell_name(struct ctf *self, const struct event *ev, struct event *out,
		      union arg_value *args)
{
	const struct ctf_event *event = ((const struct ctf_record *)ev->source)->event;
	const struct event_type *type =
		event->name_may_be_stale ? self->types.name_hint : self->types.name;
	uint16_t slot = event->extras[CTF_TASK_NAME];

	if (slot == CTF_NO_SLOT)
		return false;

	struct str name = ((const union arg_value *)ev->args)[slot].text;
	struct known_name *known = &self->names[ev->tid % REMEMBERED_NAMES];

	if (known->tid == ev->tid && known->pid == ev->pid &&
	    name_equal(name, (struct str){known->text, known->length}))
		return false;
	*known = (struct known_name){ev->tid, ev->pid, MIN(name.length, sizeof(known->text))};
	memcpy(known->text, name.data, known->length);
	self->uses_name_args = true;
	args[TASK_TID].number = ev->tid;
	args[TASK_NAME].text = name;
	args[TASK_PID].number = known_if(ev->pid != NO_ID, ev->pid);
	*out = (struct event){
		.time_ns = ev->time_ns,
		.type = type,
		.args = args,
		.tid = ev->tid,
		.pid = ev->pid,
		.cpu = ev->cpu,
		.kind = (uint8_t)type->kind,
		.flags = (ev->flags & EVENT_UNTIMED) | EVENT_SIDEBAND,
	};
	return true;
}

// Delivers the earliest queue's next event, and those after it that are before any other queue's.
// An event may bring a name, so needs room for two.
static void deliver(struct ctf *self, struct ctf_queue *queue, int64_t until_ns,
		    struct batch *batch)
{
	const struct event *ev = queue->next, *end = queue->end;
	size_t count = batch->count;

	do {
		if (ev->tid > 0)
			count += tell_name(self, ev, &batch->events[count], self->name_args[count]);
		batch->events[count++] = *ev++;
	} while (ev < end && ev->time_ns < until_ns && count < BATCH_EVENTS - 1);
	queue->next = ev;
	if (UNLIKELY(self->sessions.are_several))
		ctf_sessions_mute_copies(&self->sessions, queue, batch->events + batch->count,
					 count - batch->count);
	batch->count = count;
}

static void add_gap_everywhere(struct ctf *self, struct batch *batch)
{
	union arg_value *args = self->name_args[batch->count];

	self->uses_name_args = true;
	args[LOST_COUNT].number = UNKNOWN;
	batch->events[batch->count++] = (struct event){.time_ns = merge_first_time(&self->merge),
						       .type = self->types.lost,
						       .args = args,
						       .tid = NO_ID,
						       .pid = NO_ID,
						       .cpu = NO_ID,
						       .kind = EV_LOST,
						       .flags = EVENT_SIDEBAND};
}

// Ends early if much memory waits to be freed.
static struct error *fill_batch(struct ctf *self, struct batch *batch)
{
	while (batch->count < BATCH_EVENTS - 1 && !merge_is_empty(&self->merge)) {
		size_t slot = merge_first(&self->merge);
		struct ctf_queue *queue = &self->queues[slot];

		if (UNLIKELY(self->sessions.are_several) &&
		    ctf_sessions_begin(&self->sessions, queue))
			add_gap_everywhere(self, batch);
		else if (queue->next != queue->end)
			deliver(self, queue, merge_second_time(&self->merge), batch);
		else if (self->pool.retired_bytes < BATCH_BYTES)
			TRY(ctf_queue_refill(queue, &self->types));
		else
			break;

		int64_t turn_ns = turn_of(queue);

		if (UNLIKELY(turn_ns == MERGE_ENDED))
			ctf_sessions_end(&self->sessions, queue);
		merge_advance(&self->merge, slot, turn_ns);
	}
	return NULL;
}

static struct error *ctf_next(struct trace *trace, struct batch *batch)
{
	struct ctf *self = trace->state;

	ctf_pool_next_batch(&self->pool);
	self->uses_name_args = false;
	TRY(fill_batch(self, batch));
	for (size_t i = 0; self->lift_ns && i < batch->count; i++)
		batch->events[i].time_ns -= self->lift_ns;
	batch->is_last = merge_is_empty(&self->merge);
	trace->progress = MIN(self->pool.read_bytes / (self->pool.file_bytes + 1), 1);
	return NULL;
}

// Earlier batches may point into what is retired too, but they are given up first.
static void ctf_keep(struct trace *trace, struct batch *batch, struct kept *kept)
{
	struct ctf *self = trace->state;

	ARRAY_EACH(block, self->pool.retired)
		ARRAY_PUSH(kept->blocks, *block);
	kept->bytes += self->pool.retired_bytes;
	self->pool.retired.count = 0;
	for (size_t i = 0; self->uses_name_args && i < batch->count; i++)
		if (UNLIKELY(batch->events[i].args == self->name_args[i]))
			batch->events[i].args =
				kept_copy(kept, self->name_args[i], sizeof(self->name_args[i]));
}

const struct reader ctf_reader = {
	.name = "ctf",
	.description = "a CTF 1.8 or CTF 2 folder, from LTTng or `perf data convert --to-ctf`",
	.probe = ctf_probe,
	.open = ctf_open,
	.next = ctf_next,
	.close = ctf_close,
	.keep = ctf_keep,
};
