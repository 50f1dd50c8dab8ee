// Track events: the slices that programs write through Perfetto's SDK.
#include "base/limits.h"
#include "readers/common/wire.h"
#include "readers/perfetto/survey.h"

struct track {
	uint64_t parent;
	int32_t pid, tid;
	bool is_of_states; // in our own export, where it shows no slices of a program
	bool lacks_end; // there, the trace ended inside its open slice
	int32_t cpu; // whose states those are, or NO_ID
};

// Our export calls it "State, CPU 3".
static int32_t cpu_in_name(struct str name)
{
	uint64_t cpu;

	return str_cut(name, "CPU ", NULL, &name) && str_to_uint(name, &cpu) && cpu < LIMIT_CPUS
		       ? (int32_t)cpu
		       : NO_ID;
}

struct error *survey_thread(struct survey *survey, struct packet_context at, struct str descriptor,
			    int32_t *tid)
{
	enum { PID = 1, TID = 2, NAME = 5 };
	int32_t pid = id_from(wire_int(descriptor, PID));

	// The pid is required, so a writer that does not know it repeats the tid. A real process
	// has a track of its own.
	*tid = id_from(wire_int(descriptor, TID));
	return survey_add_thread(survey, MAX(at.time_ns, 0), *tid, pid == *tid ? NO_ID : pid, NO_ID,
				 wire_bytes(descriptor, NAME));
}

struct error *survey_track(struct survey *survey, struct packet_context at, struct str descriptor)
{
	enum { UUID = 1, NAME, PROCESS, THREAD, PARENT, DESCRIPTION = 14, PID = 1 };
	enum { TRACK_BYTES = 64 };
	struct str process = wire_bytes(descriptor, PROCESS),
		   thread = wire_bytes(descriptor, THREAD);
	uint64_t uuid = wire_int(descriptor, UUID);
	struct track *track = map_get(&survey->tracks, uuid);

	if (!track) {
		track = ARENA_NEW(&survey->sequences.arena, struct track);
		map_put(&survey->tracks, uuid, track);
		survey->sequences.held_bytes += TRACK_BYTES;
	}
	*track = (struct track){wire_int(descriptor, PARENT), NO_ID, NO_ID,
				str_starts(wire_bytes(descriptor, DESCRIPTION), "coresift:"),
				.cpu = cpu_in_name(wire_bytes(descriptor, NAME))};
	survey->has_states |= track->is_of_states;
	if (process.data) {
		track->pid = id_from(wire_int(process, PID));
		TRY(survey_add_thread(survey, MAX(at.time_ns, 0), track->pid, track->pid, NO_ID,
				      STR_UNKNOWN));
	}
	return thread.data ? survey_thread(survey, at, thread, &track->tid) : NULL;
}

struct track_owner survey_track_owner(const struct survey *survey, uint64_t uuid)
{
	const struct track *track = map_get(&survey->tracks, uuid);

	for (int depth = 0; track && depth < LIMIT_NESTING; depth++) {
		if (track->tid != NO_ID || track->pid != NO_ID)
			return (struct track_owner){track->pid, track->tid,
						    !depth && track->tid != NO_ID};
		track = track->parent ? map_get(&survey->tracks, track->parent) : NULL;
	}
	return (struct track_owner){NO_ID, NO_ID};
}

// A thread's must come before the switch-out of the same time.
static struct error *add_unknown(struct survey *survey, struct record slice)
{
	const struct track *track = map_get(&survey->tracks, (uint64_t)slice.value);

	return blocks_add_record(&survey->blocks,
				 (struct record){MAX(slice.time_ns - (track->cpu == NO_ID), 0),
						 .value = slice.value, .tid = NO_ID,
						 .cpu = track->cpu, .form = RECORD_UNKNOWN});
}

// Our export ends such a slice with the trace, so that it can be drawn.
static bool is_unfinished(struct str event)
{
	enum { ANNOTATION = 4, IS_TRUE = 2, NAME = 10 };
	struct str annotation = wire_bytes(event, ANNOTATION);

	return str_is(wire_bytes(annotation, NAME), "unfinished") && wire_int(annotation, IS_TRUE);
}

struct error *survey_track_event(struct survey *survey, struct packet_context at, struct str event)
{
	enum { LEGACY = 6, TYPE = 9, NAME_NUMBER = 10, TRACK = 11, NAME = 23, DEFAULTS = 11 };
	enum { SLICE_BEGIN = 1, SLICE_END = 2, PHASE = 2, DURATION_US = 3, LONGEST_NAME = 1024 };
	struct str name = STR_UNKNOWN, legacy = STR_UNKNOWN;
	uint64_t type = 0, track = wire_int(wire_bytes(at.sequence->defaults, DEFAULTS), TRACK);
	struct wire_field field;

	WIRE_EACH(field, event) {
		if (field.number == TYPE)
			type = field.value;
		else if (field.number == TRACK)
			track = field.value;
		else if (field.number == NAME)
			name = field.bytes;
		else if (field.number == NAME_NUMBER)
			name = sequence_text(at.sequence, INTERNED_EVENT_NAME, field.value);
		else if (field.number == LEGACY)
			legacy = field.bytes;
	}

	// Chrome's older events have a letter instead of a type. X is a whole slice.
	uint64_t phase = type == SLICE_BEGIN ? 'B'
			 : type == SLICE_END ? 'E'
					     : wire_int(legacy, PHASE);
	struct record record = {at.time_ns,
				name.data,
				(int64_t)track,
				(uint32_t)MIN(name.length, LONGEST_NAME),
				.tid = track ? NO_ID : at.sequence->tid,
				.cpu = NO_ID,
				.form = phase == 'E' ? RECORD_END : RECORD_BEGIN};

	if (phase != 'B' && phase != 'E' && phase != 'X')
		return NULL;
	if (at.time_ns == UNKNOWN) {
		trace_note(survey->trace, ANOMALY_BAD_RECORD, 1, "a track event has no timestamp");
		return NULL;
	}

	struct track *known = map_get(&survey->tracks, track);

	if (known && known->is_of_states)
		return phase == 'B' && str_is(name, "unknown") ? add_unknown(survey, record) : NULL;
	if (known) {
		bool is_made_up = phase == 'E' && known->lacks_end;

		known->lacks_end = phase == 'B' && is_unfinished(event);
		if (is_made_up)
			return NULL;
	}
	TRY(blocks_add_record(&survey->blocks, record));
	if (phase != 'X')
		return NULL;
	record.form = RECORD_END;
	record.time_ns = time_shifted(
		MIN(wire_int(legacy, DURATION_US), UINT64_MAX / NS_PER_US) * NS_PER_US, at.time_ns);
	return blocks_add_record(&survey->blocks, record);
}
