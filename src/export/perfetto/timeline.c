// The numbers of fields are those of protos/perfetto/trace in Perfetto's source.
#include "export/perfetto/timeline.h"

enum { BUNDLE_BYTES = 16 << 10 };

void timeline_deinit(struct timeline *timeline)
{
	ARRAY_EACH(bundle, timeline->bundles)
		buffer_deinit(&bundle->events);
	free(timeline->bundles.items);
	free(timeline->tasks.items);
	buffer_deinit(&timeline->packet);
}

bool timeline_clip(const struct timeline *timeline, int64_t *start_ns, int64_t *end_ns)
{
	const struct filter *filter = timeline->context->filter;
	bool is_instant = *start_ns == *end_ns;

	// A cdict's first runs may start before its clock does, and Perfetto has no negative times.
	*start_ns = MAX(*start_ns, MAX(filter->from_ns, 0));
	*end_ns = MIN(*end_ns, filter->to_ns);
	return *start_ns < *end_ns || (is_instant && *start_ns == *end_ns);
}

struct buffer *timeline_begin_packet(struct timeline *timeline, enum packet_kind kind,
				     int64_t time_ns)
{
	enum { TRACE_PACKET = 1, TIMESTAMP = 8, SEQUENCE_ID = 10, SEQUENCE_FLAGS = 13 };
	enum { INCREMENTAL_STATE_CLEARED = 1 };
	struct buffer *out = &timeline->packet;

	out->length = 0;
	timeline->packet_start = proto_begin(out, TRACE_PACKET);
	if (time_ns != UNKNOWN)
		proto_int(out, TIMESTAMP, time_ns);
	proto_int(out, SEQUENCE_ID, 1);
	if (!timeline->has_packets)
		proto_int(out, SEQUENCE_FLAGS, INCREMENTAL_STATE_CLEARED);
	timeline->has_packets = true;
	timeline->payload_start = proto_begin(out, kind);
	return out;
}

void timeline_end_packet(struct timeline *timeline)
{
	proto_end(&timeline->packet, timeline->payload_start);
	proto_end(&timeline->packet, timeline->packet_start);
	buffer_write(timeline->file, timeline->packet.data, timeline->packet.length);
	if (UNLIKELY(timeline->file->failure))
		timeline->context->model->stop = true;
}

static void write_bundle(struct timeline *timeline, size_t cpu)
{
	enum { CPU = 1, LOST_EVENTS = 3 };
	struct bundle *bundle = &timeline->bundles.items[cpu];

	if (!bundle->events.length && !bundle->lost_events)
		return;

	struct buffer *out = timeline_begin_packet(timeline, PACKET_FTRACE_EVENTS, UNKNOWN);

	proto_int(out, CPU, (int64_t)cpu);
	buffer_write(out, bundle->events.data, bundle->events.length);
	if (bundle->lost_events)
		proto_int(out, LOST_EVENTS, true);
	timeline_end_packet(timeline);
	bundle->events.length = 0;
	bundle->lost_events = false;
}

struct open_event timeline_begin_event(struct timeline *timeline, enum kernel_event kind,
				       struct kernel_header header)
{
	enum { BUNDLE_EVENT = 2, TIMESTAMP = 1, PID = 2 };
	struct open_event event = {&ARRAY_AT(timeline->bundles, header.cpu).events,
				   .cpu = header.cpu};

	event.start = proto_begin(event.out, BUNDLE_EVENT);
	proto_int(event.out, TIMESTAMP, header.time_ns);
	proto_int(event.out, PID, header.tid);
	event.payload_start = proto_begin(event.out, kind);
	return event;
}

void timeline_end_event(struct timeline *timeline, struct open_event event)
{
	proto_end(event.out, event.payload_start);
	proto_end(event.out, event.start);
	if (event.out->length >= BUNDLE_BYTES)
		write_bundle(timeline, (size_t)event.cpu);
}

struct open_event timeline_begin_compact(struct timeline *timeline, int32_t cpu)
{
	enum { COMPACT_SCHED = 4 };
	struct open_event event = {.out = &ARRAY_AT(timeline->bundles, cpu).events, .cpu = cpu};

	// Perfetto reads a bundle's compact events before its others, so they open a new one.
	write_bundle(timeline, (size_t)cpu);
	event.payload_start = proto_begin(event.out, COMPACT_SCHED);
	return event;
}

static void write_process_tree(struct timeline *timeline, const struct task *task, int64_t time_ns)
{
	enum { PROCESSES = 1, THREADS = 2, PID = 1, CMDLINE = 3, TID = 1, NAME = 2, TGID = 3 };
	struct str name = naming_label(timeline->context->naming, task);
	struct buffer *out = timeline_begin_packet(timeline, PACKET_PROCESS_TREE, time_ns);
	size_t start;

	if (task_first_tid(task) == task->pid) {
		start = proto_begin(out, PROCESSES);
		proto_int(out, PID, task->pid);
		proto_text(out, CMDLINE, name);
		// Perfetto cuts a command line of one word at its first space.
		if (str_contains(name, " "))
			proto_text(out, CMDLINE, STR(""));
		proto_end(out, start);
	}
	start = proto_begin(out, THREADS);
	proto_int(out, TID, task_first_tid(task));
	proto_text(out, NAME, name);
	proto_int(out, TGID, task->pid);
	proto_end(out, start);
	timeline_end_packet(timeline);
}

static void write_thread_track(struct timeline *timeline, const struct task *task, int64_t time_ns)
{
	enum { UUID = 1, THREAD = 4, PID = 1, TID = 2, THREAD_NAME = 5 };
	struct buffer *out = timeline_begin_packet(timeline, PACKET_TRACK_DESCRIPTOR, time_ns);

	proto_int(out, UUID, thread_track(task));

	size_t start = proto_begin(out, THREAD);

	// The pid is required, so a thread of an unknown process stands alone.
	proto_int(out, PID, task->pid > 0 ? task->pid : task_first_tid(task));
	proto_int(out, TID, task_first_tid(task));
	proto_text(out, THREAD_NAME, naming_label(timeline->context->naming, task));
	proto_end(out, start);
	timeline_end_packet(timeline);
}

// Ends a thread, so that the next with its tid is another. It follows the last switch-out.
static void write_thread_end(struct timeline *timeline, const struct task *task, int64_t last_ns)
{
	enum { PID = 2 };
	struct open_event event = timeline_begin_event(timeline, KERNEL_SCHED_PROCESS_FREE,
						       (struct kernel_header){last_ns + 1});

	proto_int(event.out, PID, task_first_tid(task));
	timeline_end_event(timeline, event);
}

void timeline_finish(struct timeline *timeline)
{
	const struct task_set *tasks = &timeline->context->model->tasks;

	for (size_t i = 0; i < timeline->tasks.count; i++) {
		const struct appearance *seen = &timeline->tasks.items[i];
		const struct task *task = tasks->all.items[i];

		if (!seen->shown || task_is_idle(task))
			continue;
		if (task->pid > 0)
			write_process_tree(timeline, task, seen->first_ns);
		if (seen->has_tracks)
			write_thread_track(timeline, task, seen->first_ns);
		// Perfetto ends a process with its leader, but that of an exec lives on.
		if (task_set_find(tasks, task_first_tid(task)) != task && !task->ceded_tid)
			write_thread_end(timeline, task, seen->last_ns);
	}
	for (size_t cpu = 0; cpu < timeline->bundles.count; cpu++)
		write_bundle(timeline, cpu);
}
