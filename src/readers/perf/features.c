// What the features of a perf.data, and the records that stand for them in a pipe, tell us.
#include "readers/perf/header.h"

#include "base/limits.h"
#include "trace/machine.h"

bool feature_is_used(unsigned feature)
{
	return feature <= FEATURE_EVENT_DESC || feature == FEATURE_DIR_FORMAT ||
	       feature == FEATURE_CLOCK_DATA || feature == FEATURE_MACHINE ||
	       feature == FEATURE_SIMPLEPERF_FILES || feature == FEATURE_SIMPLEPERF_FILES2;
}

static struct str cursor_perf_string(struct cursor *cur)
{
	return cursor_padded_text(cur, cursor_u32(cur));
}

static struct str keep(struct header *header, struct str text)
{
	return arena_copy(&header->trace->arena, text);
}

static void add_tracing_data(struct header *header, struct str data)
{
	if (!format_set_read_tracing_data(&header->formats, data))
		trace_note(header->trace, ANOMALY_BAD_METADATA, 1, "the tracepoint formats");
}

static void add_build_id(struct header *header, const uint8_t *record)
{
	enum { FIELD_BYTES = 24, USUAL_BYTES = 20 };
	struct cursor cur = record_body(record, header->attrs.swap);

	cursor_u32(&cur); // pid

	struct str id = cursor_str(&cur, FIELD_BYTES);
	struct str path = cursor_padded_text(&cur, cursor_left(&cur));
	bool sized = record_header_at(record, cur.swap).misc & MISC_BUILD_ID_SIZE;

	if (cursor_overran(&cur))
		return;
	id.length = sized ? MIN((uint8_t)id.data[USUAL_BYTES], USUAL_BYTES) : USUAL_BYTES;
	ARRAY_PUSH(header->trace->build_ids,
		   (struct build_id){keep(header, path), keep(header, id)});
}

static void add_build_ids(struct header *header, struct cursor *cur)
{
	while (cursor_left(cur) >= RECORD_HEADER_BYTES) {
		size_t size = record_header_at(cur->data + cur->at, cur->swap).size;
		const uint8_t *record = cursor_bytes(cur, size);

		if (!record || size < RECORD_HEADER_BYTES)
			return;
		add_build_id(header, record);
	}
}

static void name_events(struct header *header, struct cursor *cur)
{
	uint32_t count = cursor_u32(cur), attr_size = cursor_u32(cur);

	for (size_t i = 0; i < count && !cursor_overran(cur); i++) {
		cursor_skip(cur, attr_size);

		uint32_t id_count = cursor_u32(cur);
		struct str name = cursor_perf_string(cur);
		const uint8_t *ids = cursor_items(cur, id_count, 8);
		struct attr *attr =
			ids && id_count ? map_get(&header->attrs.by_id, load_u64(ids, cur->swap))
					: NULL;

		if (!attr && i < header->attrs.all.count)
			attr = header->attrs.all.items[i];
		if (attr && ids && name.length)
			attr->name = keep(header, name);
	}
}

// The file has no flag for its scope. The map of threads is certain; the command line, and events
// that were enabled by an exec, are hints.
static void guess_scope(struct header *header, enum trace_scope scope, bool certain)
{
	if (!header->scope_is_certain && (certain || header->trace->scope == SCOPE_UNKNOWN))
		header->trace->scope = scope;
	header->scope_is_certain |= certain;
}

void header_note_exec(struct header *header)
{
	if (header->attrs.all.items[0]->enable_on_exec)
		guess_scope(header, SCOPE_TASKS, false);
}

static void scope_from_command_line(struct header *header, struct cursor *cur)
{
	struct str word = STR_UNKNOWN;

	for (uint32_t count = cursor_u32(cur); count && !cursor_overran(cur); count--) {
		bool is_pid = str_is(word, "-p") || str_is(word, "--pid");
		uint64_t pid;

		word = cursor_perf_string(cur);
		if (is_pid && str_to_uint(word, &pid) && pid <= INT32_MAX)
			header->trace->subject_pid = (int32_t)pid;

		if (str_is(word, "--"))
			break;
		if (str_is(word, "-a") || str_is(word, "--all-cpus") || str_is(word, "-ag"))
			guess_scope(header, SCOPE_SYSTEM, false);
		else if (str_is(word, "-p") || str_is(word, "-t") || str_starts(word, "--pid"))
			guess_scope(header, SCOPE_TASKS, false);
	}
}

static void scope_from_threads(struct header *header, struct cursor *cur)
{
	uint64_t count = cursor_u64(cur);
	int32_t first = (int32_t)cursor_u64(cur);

	if (count && !cursor_overran(cur))
		guess_scope(header, first == NO_ID ? SCOPE_SYSTEM : SCOPE_TASKS, true);
}

// A list, a mask or a range of CPUs. In a recording of tasks it is "any CPU", which is -1.
static void note_recorded_cpus(struct header *header, struct cursor *cur)
{
	enum { LIST, MASK, RANGE, ANY_CPU = UINT16_MAX };
	ARRAY(bool) cpus = {0};
	unsigned form = cursor_u16(cur), count = cursor_u16(cur), recorded = 0;

	if (form == RANGE && !count) { // here `count` is the flag for "any CPU"
		for (unsigned cpu = cursor_u16(cur), last = cursor_u16(cur); cpu <= last; cpu++)
			ARRAY_AT(cpus, cpu) = true;
	} else if (form == MASK) {
		size_t word_bytes = cursor_u16(cur) == 4 ? 4 : 8;

		cursor_skip(cur, word_bytes - 4); // padding
		while (count-- && cpus.count < LIMIT_CPUS) {
			uint64_t word = cursor_uint(cur, word_bytes);

			for (size_t bit = 0; bit < word_bytes * 8; bit++)
				ARRAY_PUSH(cpus, word >> bit & 1);
		}
	}
	while (form == LIST && count--)
		ARRAY_AT(cpus, cursor_u16(cur)) = true;
	ARRAY_EACH(cpu, cpus)
		recorded += *cpu;
	if (cursor_overran(cur) || cpus.count > ANY_CPU || !recorded ||
	    recorded >= header->online_cpus)
		cpus.count = 0;
	header->trace->recorded_cpus.count = 0;
	ARRAY_EACH(cpu, cpus)
		ARRAY_PUSH(header->trace->recorded_cpus, *cpu);
	free(cpus.items);
}

// perf reads the time of day and the recording's clock together, if it was given a clock (-k).
static void note_wall_clock(struct trace *trace, struct cursor *cur)
{
	uint32_t version = cursor_u32(cur);

	cursor_u32(cur); // which clock

	uint64_t wall_ns = cursor_u64(cur), own_ns = cursor_u64(cur);

	if (version == 1 && !cursor_overran(cur) && wall_ns <= INT64_MAX && own_ns <= wall_ns)
		trace->wall_offset_ns = (int64_t)(wall_ns - own_ns);
}

static void add_machine(struct trace *trace, struct str bytes)
{
	trace->machine = machine_decode(bytes, &trace->arena);
	if (!trace->machine)
		trace_note(trace, ANOMALY_BAD_METADATA, 1, "the description of the machine");
	else if (trace->machine->subject_pid > 0 && trace->machine->subject_pid <= INT32_MAX)
		trace->subject_pid = (int32_t)trace->machine->subject_pid;
	if (trace->machine && trace->machine->cut_short_by.data)
		trace_note(trace, ANOMALY_TRUNCATED, 1, "its last moment is missing: %.200s",
			   trace->machine->cut_short_by.data);
}

void feature_apply(struct header *header, unsigned feature, struct cursor section)
{
	struct trace *trace = header->trace;

	switch (feature) {
	case FEATURE_TRACING_DATA:
		add_tracing_data(header, cursor_str(&section, cursor_left(&section)));
		break;
	case FEATURE_BUILD_ID:
		add_build_ids(header, &section);
		break;
	case FEATURE_HOSTNAME:
		trace->host = keep(header, cursor_perf_string(&section));
		break;
	case FEATURE_OSRELEASE:
		trace->kernel = keep(header, cursor_perf_string(&section));
		break;
	case FEATURE_ARCH:
		trace->arch = keep(header, cursor_perf_string(&section));
		break;
	case FEATURE_NRCPUS:
		trace->machine_cpus = known_if(cursor_left(&section) >= 4, 0);
		trace->machine_cpus += cursor_u32(&section);
		header->online_cpus = cursor_u32(&section);
		break;
	case FEATURE_CMDLINE:
		scope_from_command_line(header, &section);
		break;
	case FEATURE_EVENT_DESC:
		name_events(header, &section);
		break;
	case FEATURE_CLOCK_DATA:
		note_wall_clock(trace, &section);
		break;
	case FEATURE_MACHINE:
		add_machine(trace, cursor_str(&section, cursor_left(&section)));
		break;
	case FEATURE_SIMPLEPERF_FILES:
	case FEATURE_SIMPLEPERF_FILES2:
		simpleperf_add_symbols(trace, section, feature == FEATURE_SIMPLEPERF_FILES2);
		break;
	case FEATURE_DIR_FORMAT:
		header->is_in_folder = true;
		break;
	default:
		break;
	}
}

static struct error *add_attr(struct header *header, struct cursor *cur)
{
	enum { FIRST_ATTR_BYTES = 64 };
	struct cursor ahead = *cur;

	cursor_u32(&ahead);

	uint32_t size = cursor_u32(&ahead);
	struct str attr = cursor_str(cur, size ? size : FIRST_ATTR_BYTES);

	return attr_set_add(&header->attrs, attr, cursor_str(cur, cursor_left(cur)));
}

static void update_event(struct header *header, struct cursor *cur)
{
	enum { UPDATE_NAME = 2 };
	uint64_t what = cursor_u64(cur);
	struct attr *attr = map_get(&header->attrs.by_id, cursor_u64(cur));

	if (what == UPDATE_NAME && attr && cursor_left(cur))
		attr->name = keep(header, cursor_padded_text(cur, cursor_left(cur)));
}

struct error *header_apply_record(struct header *header, const uint8_t *record)
{
	bool swap = header->attrs.swap;
	struct cursor cur = record_body(record, swap);
	struct record_header head = record_header_at(record, swap);
	uint64_t trailing = record_trailing_bytes(record, swap);

	switch (head.type) {
	case RECORD_ATTR:
		return add_attr(header, &cur);
	case RECORD_TRACING_DATA:
	case RECORD_SIMPLEPERF_TRACING_DATA:
		add_tracing_data(header,
				 trailing ? (struct str){(const char *)record + head.size, trailing}
					  : cursor_str(&cur, cursor_u32(&cur)));
		break;
	case RECORD_BUILD_ID:
		add_build_id(header, record);
		break;
	case RECORD_THREAD_MAP:
		scope_from_threads(header, &cur);
		break;
	case RECORD_CPU_MAP:
		note_recorded_cpus(header, &cur);
		break;
	case RECORD_EVENT_UPDATE:
		update_event(header, &cur);
		break;
	case RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&cur);

		feature_apply(header, (unsigned)MIN(feature, FEATURE_COUNT), cur);
		break;
	}
	default:
		break;
	}
	return NULL;
}
