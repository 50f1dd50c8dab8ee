// CTF 1.8 and CTF 2: the streams of every trace in a folder, merged by time.
#include "base/limits.h"
#include "base/name_equal.h"
#include "base/units.h"
#include "readers/ctf/metadata.h"
#include "readers/ctf/sessions.h"

enum { REMEMBERED_NAMES = 1024 };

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
	struct sorter sorter;
	struct ctf_sessions sessions;
	struct event gap; // the latest between them
	void *origins[BATCH_EVENTS]; // the queue of each event, if there are several sessions
	int64_t lift_ns; // added to the clocks, since the merge takes no time before 0
	struct known_name names[REMEMBERED_NAMES];
	bool tells_names; // in this batch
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

// Between two sessions, nothing is known of any CPU.
static void make_gap_everywhere(struct ctf *self, const struct ctf_queue *queue, struct run *run)
{
	static const union arg_value args[EVENT_MAX_ARGS] = {[LOST_COUNT].number = UNKNOWN};
	struct event *gap = &self->gap;

	*gap = (struct event){.time_ns = queue->stream.time_ns,
			      .type = self->types.lost,
			      .args = args,
			      .tid = NO_ID,
			      .pid = NO_ID,
			      .cpu = NO_ID,
			      .kind = EV_LOST,
			      .flags = EVENT_SIDEBAND};
	*run = (struct run){gap, gap + 1};
}

static struct error *decode(void *context, void *queue, struct run *run)
{
	struct ctf *self = context;

	if (UNLIKELY(self->sessions.are_several) && ctf_sessions_begin(&self->sessions, queue)) {
		make_gap_everywhere(self, queue, run);
		return NULL;
	}
	TRY(ctf_queue_decode(queue, &self->types, &self->sorter, run));
	self->sorter.ends_batch |= self->types.have_task_names != self->tells_names;
	return NULL;
}

static int64_t finish(void *context, void *queue)
{
	struct ctf *self = context;
	int64_t next_ns = ctf_queue_finish(queue, &self->sorter);

	if (next_ns == MERGE_ENDED)
		ctf_sessions_end(&self->sessions, queue);
	return next_ns;
}

static struct error *start_streams(struct ctf *self, struct trace *trace)
{
	static const struct sorter_ops ops = {.decode = decode, .finish = finish};
	stream_list streams = {0};

	list_streams(&self->catalog, &streams);

	SCOPED_FREE struct stream_files *files = streams.items;

	if (streams.count > LIMIT_STREAMS)
		return error_create(ERR_BAD_DATA, "it has over %d streams, which is the limit",
				    LIMIT_STREAMS);
	self->pool.window_bytes = sorter_stream_bytes(streams.count);
	self->queues = xcalloc(streams.count + 1, sizeof(*self->queues));
	sorter_init(&self->sorter, &ops, self, streams.count);
	for (size_t slot = 0; slot < streams.count; slot++) {
		struct ctf_queue *queue = &self->queues[self->queue_count++];

		TRY(ctf_stream_init(&queue->stream, trace, &self->pool, files[slot].first,
				    files[slot].count));
		sorter_add_stream(&self->sorter, queue, ctf_queue_finish(queue, &self->sorter));
	}
	ctf_sessions_survey(&self->sessions, self->queues, self->queue_count);
	self->sorter.origins = self->sessions.are_several ? self->origins : NULL;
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
static void keep_switches_lifted(struct ctf *self, struct trace *trace, int64_t first_ns)
{
	if (first_ns >= self->lift_ns || !declares_switches(&self->catalog))
		return;
	trace_note(trace, ANOMALY_SHIFTED_CLOCK, 1, "every time is shown %s s later",
		   format_count(self->lift_ns / NS_PER_S).text);
	self->lift_ns = 0;
}

static struct error *ctf_open(struct trace *trace)
{
	struct ctf *self = trace->state = NEW(struct ctf);

	self->pool.window_bytes = sorter_stream_bytes(LIMIT_STREAMS);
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
	keep_switches_lifted(self, trace, sorter_start_streams(&self->sorter));
	return NULL;
}

static void ctf_close(struct trace *trace)
{
	struct ctf *self = trace->state;

	for (size_t i = 0; i < self->queue_count; i++)
		ctf_queue_deinit(&self->queues[i]);
	free(self->queues);
	sorter_deinit(&self->sorter, NULL);
	copies_deinit(&self->sessions.copies);
	ctf_types_deinit(&self->types);
	ctf_catalog_deinit(&self->catalog);
	free(self);
}

// Makes an EV_NAME, if the event's context gives its task a name that it is not known by.
static bool tell_name(struct ctf *self, const struct event *ev, struct event *out)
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

	union arg_value *args = xcalloc(EVENT_MAX_ARGS, sizeof(*args));

	sorter_retire(&self->sorter, args, EVENT_MAX_ARGS * sizeof(*args));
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

static struct error *ctf_next(struct trace *trace, struct batch *batch)
{
	struct ctf *self = trace->state;
	size_t count;

	// If each event may bring a name, they start in the second half of the batch.
	size_t first = (self->tells_names = self->types.have_task_names) ? BATCH_EVENTS / 2 : 0;
	struct event *events = batch->events + first;

	TRY(sorter_fill(&self->sorter, events, BATCH_EVENTS - first, &count));
	for (size_t i = 0; self->sessions.are_several && i < count; i++)
		ctf_sessions_mute_copy(&self->sessions, self->origins[i], &events[i]);
	for (size_t i = 0; self->lift_ns && i < count; i++)
		events[i].time_ns -= self->lift_ns;
	batch->count = self->tells_names ? 0 : count;
	for (const struct event *ev = events; self->tells_names && ev < events + count; ev++) {
		if (ev->tid > 0)
			batch->count += tell_name(self, ev, &batch->events[batch->count]);
		batch->events[batch->count++] = *ev;
	}
	batch->is_last = sorter_is_done(&self->sorter);
	trace->progress = MIN(self->pool.read_bytes / (self->pool.file_bytes + 1), 1);
	return NULL;
}

static void ctf_keep(struct trace *trace, struct kept *kept)
{
	sorter_keep(&((struct ctf *)trace->state)->sorter, kept);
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
