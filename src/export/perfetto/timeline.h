// The file that is being written, as a series of Perfetto's TracePackets. They need not be in time
// order: Perfetto sorts a whole file before it parses any of it.
#pragma once

#include "analyses/analysis.h"
#include "export/proto.h"

// Perfetto refuses a whole file that has a kernel event on a CPU past these.
enum { PERFETTO_CPUS = 1024 };

// The fields of TracePacket.
enum packet_kind {
	PACKET_FTRACE_EVENTS = 1,
	PACKET_PROCESS_TREE = 2,
	PACKET_TRACK_EVENT = 11,
	PACKET_TRACK_DESCRIPTOR = 60,
};

// The fields of FtraceEvent.
enum kernel_event {
	KERNEL_SCHED_SWITCH = 4,
	KERNEL_CPU_FREQUENCY = 11,
	KERNEL_CPU_IDLE = 13,
	KERNEL_SCHED_WAKING = 20,
	KERNEL_SCHED_PROCESS_FREE = 240,
};

struct bundle {
	struct buffer events;
	bool lost_events;
};

// The part of a task's life that the file shows.
struct appearance {
	int64_t first_ns, last_ns;
	bool shown, has_tracks;
};

// It starts zeroed, but for the first two.
struct timeline {
	struct context *context;
	struct buffer *file;
	struct buffer packet;
	size_t packet_start, payload_start;
	bool has_packets;
	ARRAY(struct bundle) bundles; // by CPU
	ARRAY(struct appearance) tasks; // by index
};

void timeline_deinit(struct timeline *timeline);

// Cuts a stretch of time to the window. False if that leaves nothing of it.
bool timeline_clip(const struct timeline *timeline, int64_t *start_ns, int64_t *end_ns);

// Returns where to write the packet's message. The time may be UNKNOWN.
struct buffer *timeline_begin_packet(struct timeline *timeline, enum packet_kind kind,
				     int64_t time_ns);
void timeline_end_packet(struct timeline *timeline);

struct kernel_header {
	int64_t time_ns;
	int32_t cpu; // 0 to PERFETTO_CPUS - 1
	int32_t tid;
};

struct open_event {
	struct buffer *out; // for the event's own fields
	size_t start, payload_start;
	int32_t cpu;
};

// Events of one CPU and one time keep the order in which they are written.
struct open_event timeline_begin_event(struct timeline *timeline, enum kernel_event kind,
				       struct kernel_header header);
void timeline_end_event(struct timeline *timeline, struct open_event event);

// Starts a CompactSched message, which keeps its place among the events. End it with `proto_end`.
struct open_event timeline_begin_compact(struct timeline *timeline, int32_t cpu);

// Notes that the file has something of a task, which must then be described.
static inline struct appearance *timeline_show_task(struct timeline *timeline,
						    const struct task *task, int64_t start_ns,
						    int64_t end_ns)
{
	struct appearance *seen = &ARRAY_AT(timeline->tasks, task->index);

	seen->first_ns = seen->shown ? MIN(seen->first_ns, start_ns) : start_ns;
	seen->last_ns = MAX(seen->last_ns, end_ns);
	seen->shown = true;
	return seen;
}

// The uuid of a thread's own track. They are odd, and all others are even.
static inline int64_t thread_track(const struct task *task)
{
	return (int64_t)task->index * 2 + 1;
}

// Describes the tasks, whose names and processes are only now certain, and writes what is left.
void timeline_finish(struct timeline *timeline);
