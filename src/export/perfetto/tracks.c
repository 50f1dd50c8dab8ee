#include "export/perfetto/tracks.h"

// Of one group: deeper than a device's queue, and few enough to search.
enum { MOST_TRACKS = 1024 };

enum event_type_number { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3 };

static const char *const topic_names[TOPIC_COUNT] = {
	[PAIR_SYSCALL] = "Syscalls",     [PAIR_IRQ] = "Interrupts", [PAIR_SOFTIRQ] = "Softirqs",
	[PAIR_BLOCK] = "Block requests", [PAIR_LOCK] = "Locks",     [PAIR_KVM] = "KVM",
	[PAIR_OTHER] = "Pairs",          [PAIR_MARKER] = "Markers", [PAIR_FUNCTION] = "Functions",
	[TOPIC_STATE] = "State",         [TOPIC_EVENTS] = "Events", [TOPIC_PATH] = "Critical path",
};

struct track {
	int64_t uuid;
	int64_t free_ns; // when its last slice ends
};

// The tracks of one topic and owner.
typedef ARRAY(struct track) track_group;

void tracks_deinit(struct tracks *tracks)
{
	MAP_EACH(entry, &tracks->groups) {
		free(((track_group *)entry->value)->items);
		free(entry->value);
	}
	map_deinit(&tracks->groups);
}

static int64_t describe_track(struct tracks *tracks, const struct slice *slice)
{
	enum { UUID = 1, NAME = 2, PARENT_UUID = 5, DESCRIPTION = 14 };
	const char *topic = topic_names[slice->topic];
	SCOPED_FREE char *name = slice->task || slice->cpu == NO_ID
					 ? xstrdup(topic)
					 : xformat("%s, CPU %d", topic, slice->cpu);
	struct buffer *out =
		timeline_begin_packet(tracks->timeline, PACKET_TRACK_DESCRIPTOR, slice->start_ns);

	proto_int(out, UUID, tracks->last_uuid += 2);
	proto_text(out, NAME, str_from(name));
	// Our reader knows such a track by the first word.
	if (slice->topic == TOPIC_STATE)
		proto_text(out, DESCRIPTION,
			   STR("coresift: what the scheduler's events cannot show"));
	if (slice->topic == TOPIC_PATH)
		proto_text(out, DESCRIPTION,
			   STR("coresift: the tasks and causes that set the wall time"));
	if (slice->task)
		proto_int(out, PARENT_UUID, thread_track(slice->task));
	timeline_end_packet(tracks->timeline);
	return tracks->last_uuid;
}

// NULL if too many slices overlap.
static struct track *find_track(struct tracks *tracks, const struct slice *slice)
{
	uint64_t key = slice->task ? map_key_pair(slice->topic, slice->task->index)
				   : map_key_pair(slice->topic + TOPIC_COUNT, (uint32_t)slice->cpu);
	track_group *group = map_get(&tracks->groups, key);

	if (!group)
		map_put(&tracks->groups, key, group = NEW(track_group));
	ARRAY_EACH(track, *group)
		if (track->free_ns <= slice->start_ns)
			return track;
	if (group->count == MOST_TRACKS)
		return NULL;
	ARRAY_PUSH(*group, (struct track){describe_track(tracks, slice)});
	return &group->items[group->count - 1];
}

static struct buffer *begin_event(struct tracks *tracks, const struct track *track,
				  enum event_type_number type, int64_t time_ns)
{
	enum { TYPE = 9, TRACK_UUID = 11 };
	struct buffer *out = timeline_begin_packet(tracks->timeline, PACKET_TRACK_EVENT, time_ns);

	proto_int(out, TYPE, type);
	proto_int(out, TRACK_UUID, track->uuid);
	return out;
}

static size_t begin_argument(struct buffer *out, struct str name)
{
	enum { DEBUG_ANNOTATIONS = 4, NAME = 10 };
	size_t start = proto_begin(out, DEBUG_ANNOTATIONS);

	proto_text(out, NAME, name);
	return start;
}

static void write_arguments(struct buffer *out, const struct slice *slice)
{
	enum { BOOL_VALUE = 2, INT_VALUE = 4, JSON_VALUE = 9 };
	size_t start;

	if (slice->result != UNKNOWN) {
		start = begin_argument(out, STR("result"));
		proto_int(out, INT_VALUE, slice->result);
		proto_end(out, start);
	}
	if (slice->unfinished) {
		start = begin_argument(out, STR("unfinished"));
		proto_int(out, BOOL_VALUE, true);
		proto_end(out, start);
	}
	if (slice->fields.data) {
		start = begin_argument(out, STR("fields"));
		proto_text(out, JSON_VALUE, slice->fields);
		proto_end(out, start);
	}
}

void tracks_add(struct tracks *tracks, const struct slice *slice)
{
	enum { NAME = 23 };
	struct track *track = find_track(tracks, slice);
	bool is_instant = slice->topic == TOPIC_EVENTS;

	if (!track) {
		tracks->dropped++;
		return;
	}
	if (slice->task)
		timeline_show_task(tracks->timeline, slice->task, slice->start_ns, slice->end_ns)
			->has_tracks = true;

	struct buffer *out =
		begin_event(tracks, track, is_instant ? INSTANT : SLICE_BEGIN, slice->start_ns);

	proto_text(out, NAME, slice->name);
	write_arguments(out, slice);
	timeline_end_packet(tracks->timeline);
	if (is_instant) {
		tracks->instants++;
		return;
	}
	begin_event(tracks, track, SLICE_END, slice->end_ns);
	timeline_end_packet(tracks->timeline);
	track->free_ns = slice->end_ns;
	tracks->slices++;
}
