#include "readers/perfetto/survey.h"

#include "base/limits.h"
#include "base/units.h"
#include "readers/common/wire.h"
#include "readers/perfetto/packets.h"
#include "readers/perfetto/schema.h"

enum { MOST_HELD_BYTES = 1 << 30 };

// Fields of TracePacket.
enum {
	FTRACE_EVENTS = 1,
	PROCESS_TREE = 2,
	CLOCK_SNAPSHOT = 6,
	TIMESTAMP = 8,
	SEQUENCE_ID = 10,
	TRACK_EVENT = 11,
	INTERNED_DATA = 12,
	SEQUENCE_FLAGS = 13,
	FTRACE_STATS = 34,
	TRACE_STATS = 35,
	STATE_CLEARED = 41,
	PREVIOUS_DROPPED = 42,
	THREAD_DESCRIPTOR = 44,
	SYSTEM_INFO = 45,
	TIMESTAMP_CLOCK = 58,
	DEFAULTS = 59,
	TRACK_DESCRIPTOR = 60,
	MODULE_SYMBOLS = 61,
	PERF_SAMPLE = 66,
	MACHINE_ID = 98,
};

// The kernel's counts of lost events, which need not start at zero.
struct cpu_losses {
	uint64_t at_start, at_end;
	bool has_start;
};

void survey_deinit(struct survey *survey)
{
	blocks_deinit(&survey->blocks);
	sequences_deinit(&survey->sequences);
	map_deinit(&survey->tracks);
	map_deinit(&survey->late_symbols);
	map_deinit(&survey->known_tids);
	map_deinit(&survey->descriptors);
	intern_deinit(&survey->stacks);
	intern_deinit(&survey->counters);
	free(survey->losses.items);
	free(survey->last_ns.items);
}

static struct error *add_loss(struct survey *survey, int32_t cpu, int64_t time_ns)
{
	return blocks_add_record(&survey->blocks, (struct record){time_ns, .tid = NO_ID, .cpu = cpu,
								  .form = RECORD_LOSS});
}

// Any CPU's bundle may have been among the packets that are missing.
static struct error *lose_bundles(struct survey *survey, const struct sequence *sequence)
{
	for (size_t cpu = 0; cpu < sequence->cpus.count; cpu++)
		if (sequence->cpus.items[cpu].has_events)
			TRY(add_loss(survey, (int32_t)cpu, sequence->cpus.items[cpu].last_ns));
	return NULL;
}

// A DescriptorProto becomes a schema like those that are built in.
static void describe_tracepoint(struct survey *survey, struct str descriptor)
{
	enum { EVENT_NUMBER = 1, MESSAGE = 2, NAME = 1, FIELD = 2, FIELD_NUMBER = 3 };
	struct sequences *all = &survey->sequences;
	uint32_t number = (uint32_t)wire_int(descriptor, EVENT_NUMBER), fields = 0;
	struct str message = wire_bytes(descriptor, MESSAGE);
	SCOPED_BUFFER struct buffer names = {0};
	struct wire_field field;

	if (map_get(&survey->descriptors, number))
		return;
	WIRE_EACH(field, message) {
		uint64_t at = wire_int(field.bytes, FIELD_NUMBER);

		if (field.number != FIELD || at <= fields || at > LIMIT_FIELDS)
			continue;
		while (++fields < at)
			buffer_text(&names, "- ");
		buffer_format(&names, "%.*s ", STR_ARGS(wire_bytes(field.bytes, NAME)));
	}

	struct event_schema *schema = ARENA_NEW(&all->arena, struct event_schema);

	*schema = (struct event_schema){number, sequences_keep(all, wire_bytes(message, NAME)).data,
					sequences_keep(all, buffer_view(&names)).data};
	map_put(&survey->descriptors, number, schema);
}

static int64_t ftrace_offset_ns(struct sequence *sequence, const struct bundle_outline *outline)
{
	enum { FTRACE_CLOCK_MONO_RAW = 4 };
	int64_t offset_ns = outline->clock == FTRACE_CLOCK_MONO_RAW
				    ? clock_offset_ns(sequence->all, CLOCK_ID_MONOTONIC_RAW)
				    : outline->clock_offset_ns;

	if (!outline->clock)
		return 0;
	if (offset_ns != UNKNOWN)
		sequence->ftrace_offset_ns = steady_offset(sequence->ftrace_offset_ns, offset_ns);
	return sequence->ftrace_offset_ns;
}

static struct error *take_bundle(struct survey *survey, struct sequence *sequence,
				 const struct packet *packet, struct str bundle)
{
	enum { DESCRIPTOR = 11 };
	struct bundle_outline outline = bundle_outline(bundle);
	struct bundle_setting setting = {ftrace_offset_ns(sequence, &outline),
					 sequence->generation};
	int64_t first_ns = time_shifted(outline.first, setting.clock_offset_ns);
	struct wire_field field;

	WIRE_EACH(field, outline.has_descriptors ? bundle : STR(""))
		if (field.number == DESCRIPTOR)
			describe_tracepoint(survey, field.bytes);
	trace_note(survey->trace, ANOMALY_BAD_PACKET, outline.unparsed_pages,
		   "the recorder could not parse a page of CPU %d", outline.cpu);
	if (outline.cpu == NO_ID)
		return blocks_add_packet(&survey->blocks, packet->framed, packet->offset, first_ns,
					 setting);

	size_t known_cpus = sequence->cpus.count;
	struct cpu_progress *cpu = &ARRAY_AT(sequence->cpus, outline.cpu);

	sequence->all->held_bytes += (sequence->cpus.count - known_cpus) * sizeof(*cpu);
	if (!cpu->has_events) {
		survey->trace->is_broken |= outline.follows_loss || outline.follows_bundle;
	} else if (outline.follows_loss || outline.unparsed_pages) {
		if (outline.follows_loss && !survey->gaps++)
			survey->first_gap_ns = cpu->last_ns;
		TRY(add_loss(survey, outline.cpu, cpu->last_ns));
	}
	if (outline.first <= outline.last) {
		cpu->has_events = true;
		cpu->last_ns = time_shifted(outline.last, setting.clock_offset_ns);

		int64_t *last_ns = &ARRAY_AT(survey->last_ns, outline.cpu);

		*last_ns = MAX(*last_ns, cpu->last_ns);
	}
	return blocks_add_packet(&survey->blocks, packet->framed, packet->offset, first_ns,
				 setting);
}

struct error *survey_add_thread(struct survey *survey, int64_t time_ns, int32_t tid, int32_t pid,
				int32_t parent, struct str name)
{
	enum { LONGEST_NAME = 256 };

	if (tid <= 0)
		return NULL;
	if (pid > 0 && pid != tid)
		parent = pid;
	// The recorder looks a thread up some time after it has met it. So the first word on a tid
	// holds from the start, and only later ones can be about another thread.
	if (!map_get(&survey->known_tids, (uint32_t)tid)) {
		map_put(&survey->known_tids, (uint32_t)tid, survey);
		time_ns = 0;
	}
	return blocks_add_record(&survey->blocks,
				 (struct record){time_ns, name.length ? name.data : NULL, parent,
						 (uint32_t)MIN(name.length, LONGEST_NAME), tid,
						 NO_ID, pid, .form = RECORD_THREAD});
}

static struct error *take_process_tree(struct survey *survey, int64_t time_ns, struct str tree)
{
	enum { PROCESS = 1, THREAD = 2, ID = 1, PPID = 2, CMDLINE = 3, NAME = 2, TGID = 3 };
	struct wire_field field;

	WIRE_EACH(field, tree) {
		int32_t id = id_from(wire_int(field.bytes, ID));
		struct str program = wire_bytes(field.bytes, CMDLINE);
		struct wire_field parent = wire_find(field.bytes, PPID);

		// The slash in a kernel thread's name is no path's.
		if (field.number == PROCESS)
			TRY(survey_add_thread(survey, time_ns, id, id,
					      parent.number ? id_from(parent.value) : NO_ID,
					      str_starts(program, "/") ? str_basename(program)
								       : program));
		else if (field.number == THREAD)
			TRY(survey_add_thread(survey, time_ns, id,
					      id_from(wire_int(field.bytes, TGID)), NO_ID,
					      wire_bytes(field.bytes, NAME)));
	}
	return NULL;
}

static void take_system_info(struct trace *trace, struct str info)
{
	enum { UTSNAME = 1, CPUS = 8, RELEASE = 3, MACHINE = 4, LONGEST = 256 };
	struct str names = wire_bytes(info, UTSNAME);
	uint64_t cpus = wire_int(info, CPUS);

	if (names.data && !trace->kernel.data) {
		trace->kernel =
			arena_copy(&trace->arena, str_head(wire_bytes(names, RELEASE), LONGEST));
		trace->arch =
			arena_copy(&trace->arena, str_head(wire_bytes(names, MACHINE), LONGEST));
	}
	if (cpus && cpus <= LIMIT_CPUS)
		trace->machine_cpus = (int64_t)cpus;
}

static void take_ftrace_stats(struct survey *survey, struct str stats)
{
	enum { PHASE = 1, CPU_STATS = 2, AT_START = 1, CPU = 1, OVERRUN = 3, COMMIT_OVERRUN = 4 };
	enum { DROPPED = 8 };
	bool is_start = wire_int(stats, PHASE) == AT_START;
	struct wire_field field;

	WIRE_EACH(field, stats) {
		if (field.number != CPU_STATS || wire_int(field.bytes, CPU) >= LIMIT_CPUS)
			continue;

		struct cpu_losses *losses = &ARRAY_AT(survey->losses, wire_int(field.bytes, CPU));
		uint64_t lost = wire_int(field.bytes, OVERRUN) +
				wire_int(field.bytes, COMMIT_OVERRUN) +
				wire_int(field.bytes, DROPPED);

		if (!is_start)
			losses->at_end = MAX(losses->at_end, lost);
		else if (!losses->has_start)
			losses->at_start = lost;
		losses->has_start |= is_start;
	}
}

static void take_trace_stats(struct survey *survey, struct str stats)
{
	enum { BUFFER_STATS = 1, CHUNKS_OVERWRITTEN = 3, CHUNKS_DISCARDED = 18 };
	struct wire_field field;

	WIRE_EACH(field, stats) {
		if (field.number != BUFFER_STATS)
			continue;
		survey->is_wrapped |= wire_int(field.bytes, CHUNKS_OVERWRITTEN) != 0;
		survey->is_full |= wire_int(field.bytes, CHUNKS_DISCARDED) != 0;
	}
}

// The fields that any packet may have, and the one that says what it is about.
struct envelope {
	struct wire_field payload, timestamp;
	struct str interned, defaults;
	uint64_t clock_id;
	uint32_t sequence_id;
	bool clears_state, follows_drop, is_of_guest;
};

static struct envelope open_envelope(struct str content)
{
	struct envelope envelope = {0};
	struct wire_field field;

	WIRE_EACH(field, content) {
		if (field.number == TIMESTAMP)
			envelope.timestamp = field;
		else if (field.number == TIMESTAMP_CLOCK)
			envelope.clock_id = field.value;
		else if (field.number == SEQUENCE_ID)
			envelope.sequence_id = (uint32_t)field.value;
		else if (field.number == SEQUENCE_FLAGS || field.number == STATE_CLEARED)
			envelope.clears_state |= field.value & 1;
		else if (field.number == PREVIOUS_DROPPED)
			envelope.follows_drop = field.value != 0;
		else if (field.number == MACHINE_ID)
			envelope.is_of_guest = field.value != 0;
		else if (field.number == INTERNED_DATA)
			envelope.interned = field.bytes;
		else if (field.number == DEFAULTS)
			envelope.defaults = field.bytes;
		else if (field.bytes.data &&
			 (!envelope.payload.number || field.number == FTRACE_EVENTS))
			envelope.payload = field;
	}
	return envelope;
}

static int64_t packet_time(struct survey *survey, struct sequence *sequence,
			   const struct envelope *envelope)
{
	uint64_t clock_id = envelope->clock_id ? envelope->clock_id
					       : wire_int(sequence->defaults, TIMESTAMP_CLOCK);

	if (!envelope->timestamp.number || envelope->payload.number == CLOCK_SNAPSHOT)
		return UNKNOWN;

	int64_t time_ns = sequence_time(sequence, clock_id, envelope->timestamp.value);

	if (time_ns != UNKNOWN)
		return time_ns;
	if (!survey->trace->anomalies[ANOMALY_UNKNOWN_CLOCK].count)
		trace_note(survey->trace, ANOMALY_UNKNOWN_CLOCK, 1, "no snapshot has clock %u",
			   (unsigned)clock_id);
	return event_time(envelope->timestamp.value);
}

static struct error *take_payload(struct survey *survey, struct packet_context at,
				  const struct packet *packet, struct wire_field payload)
{
	switch (payload.number) {
	case FTRACE_EVENTS:
		return take_bundle(survey, at.sequence, packet, payload.bytes);
	case PROCESS_TREE:
		return take_process_tree(survey, MAX(at.time_ns, 0), payload.bytes);
	case TRACK_EVENT:
		return survey_track_event(survey, at, payload.bytes);
	case TRACK_DESCRIPTOR:
		return survey_track(survey, at, payload.bytes);
	case THREAD_DESCRIPTOR:
		return survey_thread(survey, at, payload.bytes, &at.sequence->tid);
	case PERF_SAMPLE:
		return survey_sample(survey, at, payload.bytes);
	case CLOCK_SNAPSHOT:
		sequence_set_clocks(&survey->sequences, at.sequence, payload.bytes);
		return NULL;
	case MODULE_SYMBOLS:
		survey_symbols(survey, payload.bytes);
		return NULL;
	case SYSTEM_INFO:
		take_system_info(survey->trace, payload.bytes);
		return NULL;
	case FTRACE_STATS:
		take_ftrace_stats(survey, payload.bytes);
		return NULL;
	case TRACE_STATS:
		take_trace_stats(survey, payload.bytes);
		return NULL;
	default:
		return NULL;
	}
}

static struct error *take_packet(void *self, const struct packet *packet)
{
	struct survey *survey = self;
	struct sequences *all = &survey->sequences;
	struct envelope envelope = open_envelope(packet->content);

	survey->damages += packet->follows_damage;
	if (packet->follows_damage || envelope.is_of_guest)
		blocks_break(&survey->blocks);
	// Another machine has the same CPU numbers and tids, for other things.
	if (envelope.is_of_guest) {
		trace_note(survey->trace, ANOMALY_UNKNOWN_RECORD, 1, "packets of another machine");
		return NULL;
	}

	struct sequence *sequence = sequence_get(all, envelope.sequence_id);

	// A sequence's first packet always says that one was dropped.
	envelope.follows_drop &= sequence->has_packets;
	trace_note(survey->trace, ANOMALY_LOST_PACKETS, envelope.follows_drop, "in sequence %u",
		   envelope.sequence_id);
	if (envelope.follows_drop || sequence->damages != survey->damages)
		TRY(lose_bundles(survey, sequence));
	sequence->damages = survey->damages;
	sequence->has_packets = true;
	if (envelope.clears_state)
		sequence_clear(sequence);
	if (envelope.defaults.data)
		sequence->defaults = sequences_keep(all, envelope.defaults);
	sequence_intern(all, sequence, envelope.interned);
	if (all->held_bytes > MOST_HELD_BYTES)
		return error_create(
			ERR_BAD_DATA,
			"its names, stacks and tracks take over %d MB, which is the limit",
			MOST_HELD_BYTES >> 20);
	return take_payload(
		survey, (struct packet_context){sequence, packet_time(survey, sequence, &envelope)},
		packet, envelope.payload);
}

static void count_losses(struct survey *survey)
{
	struct trace *trace = survey->trace;
	bool is_counted = false;

	for (size_t number = 0; number < survey->losses.count; number++) {
		const struct cpu_losses *cpu = &survey->losses.items[number];

		if (cpu->has_start && cpu->at_end > cpu->at_start) {
			trace_note(trace, ANOMALY_LOST_EVENTS,
				   event_time(cpu->at_end - cpu->at_start), "on CPU %zu", number);
			is_counted = true;
		}
	}
	trace->is_broken |= survey->is_wrapped;
	if (!is_counted)
		trace_note(trace, ANOMALY_UNCOUNTED_LOSS, survey->gaps, "after %s s",
			   format_time(survey->first_gap_ns).text);
	trace_note(trace, ANOMALY_OVERWRITTEN, survey->is_wrapped, "a trace buffer has wrapped");
	trace_note(trace, ANOMALY_UNCOUNTED_LOSS, survey->is_full,
		   "a trace buffer was full, and discarded what came later");
}

// No later packet marks where the events end that a cut, or damage at the end, has taken.
static struct error *lose_ends(struct survey *survey, bool ends_in_damage)
{
	survey->trace->is_broken |= ends_in_damage;
	MAP_EACH(entry, &survey->sequences.by_id) {
		struct sequence *sequence = entry->value;

		if (ends_in_damage || sequence->damages != survey->damages)
			TRY(lose_bundles(survey, sequence));
	}
	return NULL;
}

struct error *survey_run(struct survey *survey, struct trace *trace)
{
	survey->trace = survey->blocks.trace = trace;
	TRY(packets_read(trace, take_packet, survey));
	TRY(lose_ends(survey, trace->anomalies[ANOMALY_TRUNCATED].count ||
				      (uint64_t)trace->anomalies[ANOMALY_BAD_PACKET].count >
					      survey->damages));
	count_losses(survey);
	survey_name_frames(survey);
	return blocks_start(&survey->blocks);
}
