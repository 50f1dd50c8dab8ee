// The records that are not samples: names, lifetimes, mappings, switches and losses.
#include "base/limits.h"
#include "base/units.h"
#include "readers/perf/decode.h"
#include "readers/perf/sample.h"

// One record from the kernel, taken apart.
struct sideband {
	struct decoder *decoder;
	struct trace *trace;
	struct batch *batch;
	struct record_header header;
	struct cursor body; // without the trailer
	struct event ev; // with what the trailer tells
};

static struct sideband take_apart(struct decoder *decoder, const struct event *deferred,
				  struct batch *batch)
{
	const struct attr *attr = deferred->args;
	const struct record_layout *trailer = &attr->trailer;
	struct sideband band = {
		.decoder = decoder,
		.trace = decoder->header->trace,
		.batch = batch,
		.header = record_header_at(deferred->source, attr->swap),
		.body = record_body(deferred->source, attr->swap),
		.ev = {.time_ns = deferred->time_ns,
		       .tid = NO_ID,
		       .pid = NO_ID,
		       .cpu = NO_ID,
		       .flags = trailer->time ? 0 : EVENT_UNTIMED},
	};
	const uint8_t *end = (const uint8_t *)deferred->source + band.header.size;

	band.body.size -= MIN(band.body.size, trailer->size);
	if (trailer->tid) {
		band.ev.pid = (int32_t)load_u32(end - trailer->tid, attr->swap);
		band.ev.tid = (int32_t)load_u32(end - trailer->tid + 4, attr->swap);
	}
	// A record that perf made up has a trailer of zeros.
	if (trailer->cpu && load_u32(end - trailer->cpu, attr->swap) < LIMIT_CPUS &&
	    (!trailer->time || load_u64(end - trailer->time, attr->swap)))
		band.ev.cpu = (int32_t)load_u32(end - trailer->cpu, attr->swap);
	return band;
}

// Appends the event, and returns its arguments for the caller to fill in.
static union arg_value *emit(struct sideband *band, enum event_kind kind)
{
	const struct event_type **type = &band->decoder->sideband_types[kind];
	union arg_value *args = arena_alloc(&band->decoder->args, EVENT_MAX_ARGS * sizeof(*args));
	struct event *ev = &band->batch->events[band->batch->count++];

	if (!*type)
		*type = trace_sideband_type(band->trace, kind);
	*ev = band->ev;
	ev->type = *type;
	ev->kind = (uint8_t)kind;
	ev->flags |= EVENT_SIDEBAND;
	ev->args = args;
	return args;
}

static bool is_whole(const struct sideband *band)
{
	if (cursor_overran(&band->body))
		trace_note(band->trace, ANOMALY_BAD_RECORD, 1,
			   "at %s s: a record of type %u is too short",
			   format_time(band->ev.time_ns).text, band->header.type);
	return !cursor_overran(&band->body);
}

static int32_t cursor_id(struct cursor *cur)
{
	return (int32_t)cursor_u32(cur);
}

static union arg_value *emit_task(struct sideband *band, enum event_kind kind, int32_t pid,
				  int32_t tid, struct str name)
{
	union arg_value *args = emit(band, kind);

	args[TASK_TID].number = tid;
	args[TASK_NAME].text = name;
	args[TASK_PID].number = pid;
	return args;
}

static void on_comm(struct sideband *band)
{
	int32_t pid = cursor_id(&band->body), tid = cursor_id(&band->body);
	struct str name = cursor_padded_text(&band->body, cursor_left(&band->body));

	if (is_whole(band))
		emit_task(band, EV_NAME, pid, tid, name)[NAME_IS_EXEC].number =
			(band->header.misc & MISC_COMM_EXEC) != 0;
}

static void on_fork_or_exit(struct sideband *band)
{
	int32_t pid = cursor_id(&band->body), parent_pid = cursor_id(&band->body);
	int32_t tid = cursor_id(&band->body), parent_tid = cursor_id(&band->body);

	if (!is_whole(band))
		return;
	if (band->header.type == RECORD_FORK) {
		union arg_value *args = emit_task(band, EV_FORK, pid, tid, STR_UNKNOWN);

		args[FORK_PARENT_TID].number = parent_tid;
		args[FORK_PARENT_PID].number =
			known_if(!(band->header.misc & MISC_FORK_MADE_UP), parent_pid);
	} else if (band->trace->has_half_switches) {
		// A task's own events end at its exit, so no record tells of its last switch.
		band->ev.pid = pid;
		band->ev.tid = tid;
		emit(band, EV_SWITCH_OUT)[SWITCH_PREV_STATE].number = LEAVE_DEAD;
	} else {
		emit_task(band, EV_EXIT, pid, tid, STR_UNKNOWN);
	}
}

static void on_mmap(struct sideband *band)
{
	enum { EXECUTABLE = 4, BUILD_ID_BYTES = 20 };
	struct cursor *body = &band->body;
	struct str build_id = STR_UNKNOWN;
	bool is_code = !(band->header.misc & MISC_MMAP_DATA);

	band->ev.pid = cursor_id(body);
	band->ev.tid = cursor_id(body);

	uint64_t start = cursor_u64(body), length = cursor_u64(body), offset = cursor_u64(body);

	if (band->header.type == RECORD_MMAP2) {
		size_t id_size = cursor_u8(body);

		cursor_skip(body, 3);
		build_id = str_head(cursor_str(body, BUILD_ID_BYTES), id_size);
		if (!(band->header.misc & MISC_MMAP_BUILD_ID))
			build_id = STR_UNKNOWN; // these bytes were a device and an inode
		is_code |= (cursor_u32(body) & EXECUTABLE) != 0;
		cursor_u32(body); // flags
	}

	struct str path = cursor_padded_text(body, cursor_left(body));

	if (!is_whole(band) || !(band->trace->request.kinds & KIND(EV_MAPPING)))
		return;

	union arg_value *args = emit(band, EV_MAPPING);

	args[MAPPING_START].number = (int64_t)start;
	args[MAPPING_LENGTH].number = (int64_t)length;
	args[MAPPING_OFFSET].number = (int64_t)offset;
	args[MAPPING_PATH].text = path;
	args[MAPPING_BUILD_ID].text = build_id;
	args[MAPPING_IS_CODE].number = is_code;
}

// A BPF program or a trampoline. Its removal changes nothing, since no sample can follow there.
static void on_kernel_symbol(struct sideband *band)
{
	enum { UNREGISTER = 1 };
	struct cursor *body = &band->body;
	uint64_t start = cursor_u64(body);
	uint32_t length = cursor_u32(body);

	cursor_u16(body); // its type

	uint16_t flags = cursor_u16(body);
	struct str name = cursor_padded_text(body, cursor_left(body));

	if (!is_whole(band) || flags & UNREGISTER ||
	    !(band->trace->request.kinds & KIND(EV_MAPPING)))
		return;
	band->ev.pid = band->ev.tid = NO_ID;

	union arg_value *args = emit(band, EV_MAPPING);

	args[MAPPING_START].number = (int64_t)start;
	args[MAPPING_LENGTH].number = length;
	args[MAPPING_PATH].text = name;
	args[MAPPING_IS_CODE].number = args[MAPPING_IS_FUNCTION].number = 1;
}

static void on_cgroup(struct sideband *band)
{
	struct trace *trace = band->trace;
	uint64_t id = cursor_u64(&band->body);
	struct str path = cursor_padded_text(&band->body, cursor_left(&band->body));

	if (!is_whole(band) || map_get(&trace->cgroup_paths, id) ||
	    trace->cgroup_paths.count >= LIMIT_CGROUPS)
		return;

	struct str *kept = ARENA_NEW(&trace->arena, struct str);

	*kept = arena_copy(&trace->arena, str_head(path, LIMIT_CGROUP_PATH_BYTES));
	map_put(&trace->cgroup_paths, id, kept);
}

// Both kinds of record can report the same events, so the larger total counts.
static void on_lost(struct sideband *band)
{
	struct decoder *decoder = band->decoder;
	bool opens_gap = band->header.type == RECORD_LOST;

	cursor_skip(&band->body, opens_gap ? 8 : 0); // the event's id

	int64_t count = event_time(cursor_u64(&band->body));

	if (!is_whole(band) || (!opens_gap && band->header.misc & MISC_DROPPED_BY_FILTER))
		return;
	accumulate(opens_gap ? &decoder->lost : &decoder->lost_samples, count);
	band->trace->anomalies[ANOMALY_LOST_EVENTS].count =
		MAX(decoder->lost, decoder->lost_samples);
	if (opens_gap)
		emit(band, EV_LOST)[LOST_COUNT].number = count;
}

static enum leave_state leave_of(const struct sideband *band)
{
	return band->header.misc & MISC_SWITCH_PREEMPT ? LEAVE_PREEMPTED : LEAVE_VOLUNTARY;
}

static void on_task_switch(struct sideband *band)
{
	bool leaves = band->header.misc & MISC_SWITCH_OUT;

	band->trace->scope = SCOPE_TASKS;
	band->trace->has_half_switches = true;
	emit(band, leaves ? EV_SWITCH_OUT : EV_SWITCH_IN)[SWITCH_PREV_STATE].number =
		leave_of(band);
}

// The tracepoint tells all that switch records do, and more.
static bool has_switch_tracepoint(struct decoder *decoder)
{
	const struct header *header = decoder->header;

	for (; decoder->attrs_examined < header->attrs.all.count; decoder->attrs_examined++) {
		const struct attr *attr = header->attrs.all.items[decoder->attrs_examined];
		const struct format_text *format = format_set_find(&header->formats, attr->config);

		decoder->has_switch_tracepoint |=
			attr->type == ATTR_TRACEPOINT && format &&
			str_is(format_header_value(format->text, "name:"), "sched_switch");
	}
	return decoder->has_switch_tracepoint;
}

// Each switch gives two records, one from each task; the second counts only without the first.
static void on_cpu_switch(struct sideband *band)
{
	bool leaves = band->header.misc & MISC_SWITCH_OUT;

	cursor_id(&band->body); // the other task's pid

	int32_t other_tid = cursor_id(&band->body);

	if (!is_whole(band) || band->ev.cpu == NO_ID || has_switch_tracepoint(band->decoder))
		return;

	bool *switching = &ARRAY_AT(band->decoder->switching, band->ev.cpu);
	bool repeats = *switching && !leaves;

	*switching = leaves;
	if (repeats)
		return;
	band->trace->scope = SCOPE_SYSTEM;

	union arg_value *args = emit(band, EV_SWITCH);

	args[SWITCH_PREV_TID].number = leaves ? band->ev.tid : other_tid;
	args[SWITCH_NEXT_TID].number = leaves ? other_tid : band->ev.tid;
	args[SWITCH_PREV_STATE].number = leaves ? leave_of(band) : LEAVE_UNKNOWN;
	args[SWITCH_PREV_PRIO].number = args[SWITCH_NEXT_PRIO].number = UNKNOWN;
}

// See `cookie` in trace/sample.h.
static void on_deferred_chain(struct sideband *band, const struct event *record)
{
	emit(band, EV_OTHER);

	struct event *ev = &band->batch->events[band->batch->count - 1];

	((struct event_type *)ev->type)->ops = &deferred_chain_ops;
	ev->source = record->source;
	ev->args = record->args;
}

static void decode_kernel_record(struct sideband *band)
{
	switch (band->header.type) {
	case RECORD_COMM:
		on_comm(band);
		break;
	case RECORD_FORK:
	case RECORD_EXIT:
		on_fork_or_exit(band);
		break;
	case RECORD_MMAP:
	case RECORD_MMAP2:
		header_note_exec(band->decoder->header);
		on_mmap(band);
		break;
	case RECORD_KSYMBOL:
		on_kernel_symbol(band);
		break;
	case RECORD_CGROUP:
		on_cgroup(band);
		break;
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		on_lost(band);
		break;
	case RECORD_THROTTLE:
		trace_count(band->trace, ANOMALY_THROTTLED, 1);
		break;
	case RECORD_SWITCH:
		on_task_switch(band);
		break;
	case RECORD_SWITCH_CPU_WIDE:
		on_cpu_switch(band);
		break;
	default:
		break;
	}
}

static bool is_known(uint32_t type)
{
	return type <= RECORD_LAST_OF_KERNEL ||
	       (type >= RECORD_ATTR && type <= RECORD_LAST_OF_PERF) ||
	       (type >= RECORD_FIRST_OF_SIMPLEPERF && type <= RECORD_LAST_OF_SIMPLEPERF);
}

struct error *decode_sideband(struct decoder *decoder, const struct event *deferred,
			      struct batch *batch)
{
	struct trace *trace = decoder->header->trace;

	if (!deferred->source) {
		struct sideband band = {decoder, trace, batch,
					.ev = {.time_ns = deferred->time_ns,
					       .tid = NO_ID,
					       .pid = NO_ID,
					       .cpu = deferred->cpu}};

		emit(&band, EV_LOST)[LOST_COUNT].number = UNKNOWN;
		return NULL;
	}

	uint32_t type = record_header_at(deferred->source, decoder->header->attrs.swap).type;

	if (!is_known(type))
		trace_note(trace, ANOMALY_UNKNOWN_RECORD, 1, "type %u", type);
	// Those that change the attributes come as descriptions, while the scanner rests.
	if (!deferred->args)
		return type == RECORD_ATTR || type == RECORD_TRACING_DATA
			       ? NULL
			       : header_apply_record(decoder->header, deferred->source);

	struct sideband band = take_apart(decoder, deferred, batch);

	if (type == RECORD_CALLCHAIN_DEFERRED)
		on_deferred_chain(&band, deferred);
	else
		decode_kernel_record(&band);
	return NULL;
}
