// Perfetto's traces: protobuf packets of ftrace events, processes, track events and CPU samples.
// The numbers of fields in this folder are those of protos/perfetto/trace in Perfetto's source.
#include "base/units.h"
#include "readers/perfetto/packets.h"
#include "readers/perfetto/schema.h"
#include "readers/perfetto/tracepoints.h"
#include "trace/sample.h"

// The task that a CPU last switched to. The compact form leaves it to the reader to remember.
struct occupant {
	bool is_known;
	uint8_t name_length;
	int32_t tid, prev_tid;
	int64_t prio, since_ns;
	char name[32];
};

// What a batch's events point to, besides their records.
struct batch_store {
	struct event_source sources[BATCH_EVENTS];
	char prev_names[BATCH_EVENTS][sizeof(((struct occupant *)0)->name)];
};

struct perfetto_trace {
	struct survey survey;
	struct tracepoint_types tracepoints;
	const struct tracepoint_type *switches, *wakings;
	const struct event_type *loss_type, *thread_type, *blank_type;
	struct event_type *slice_type;
	ARRAY(struct event_type *) sample_types; // by counter
	ARRAY(struct occupant) occupants; // by CPU
	bool has_old_states;
	struct map turning_unknown; // tids whose next switch-out tells nothing

	struct batch_store *store; // made when it is needed
};

static int probe(UNUSED const struct input *input, struct str head)
{
	enum { SURE = 90 };

	return packets_start(head) ? SURE : 0;
}

// Before Linux 4.14, sched_switch told a task's raw state.
static bool has_old_states(struct str release)
{
	struct str major, minor;
	uint64_t number;

	if (!str_split(&release, '.', &major) || !str_split(&release, '.', &minor))
		return false;
	return str_is(major, "3") ||
	       (str_is(major, "4") && str_to_uint(minor, &number) && number < 14);
}

static struct error *open_trace(struct trace *trace)
{
	struct perfetto_trace *self = trace->state = NEW(struct perfetto_trace);

	TRY(input_make_seekable(trace->input));
	TRY(survey_run(&self->survey, trace));
	self->tracepoints.survey = &self->survey;
	self->has_old_states = has_old_states(trace->kernel);
	self->loss_type = trace_sideband_type(trace, EV_LOST);
	self->blank_type = trace_sideband_type(trace, EV_OTHER);
	self->thread_type = trace_sideband_type(trace, EV_NAME_HINT);
	event_type_use_decoded(trace->types.items[self->thread_type->id]); // with a parent
	trace->scope = SCOPE_SYSTEM;
	return NULL;
}

static void close_trace(struct trace *trace)
{
	struct perfetto_trace *self = trace->state;

	tracepoint_types_deinit(&self->tracepoints);
	survey_deinit(&self->survey);
	map_deinit(&self->turning_unknown);
	free(self->sample_types.items);
	free(self->occupants.items);
	free(self->store);
	free(self);
}

static inline void finish_switch(struct perfetto_trace *self, struct event_source *source)
{
	enum { OLD_TASK_DEAD = 64 };
	union arg_value *args = source->args;
	struct occupant *occupant = &ARRAY_AT(self->occupants, source->record->cpu);
	struct str name = str_head(args[SWITCH_NEXT_NAME].text, sizeof(occupant->name));
	int64_t state = source->raw_state = args[SWITCH_PREV_STATE].number;

	if (state != UNKNOWN)
		args[SWITCH_PREV_STATE].number = self->has_old_states && state == OLD_TASK_DEAD
							 ? LEAVE_DEAD
							 : leave_from_integer((uint64_t)state);
	if (UNLIKELY(self->turning_unknown.count)) {
		map_remove(&self->turning_unknown, (uint64_t)args[SWITCH_NEXT_TID].number);
		if (map_remove(&self->turning_unknown, (uint64_t)args[SWITCH_PREV_TID].number))
			args[SWITCH_PREV_STATE].number = UNKNOWN;
	}
	occupant->is_known = true;
	occupant->since_ns = source->record->time_ns;
	occupant->prev_tid = id_from((uint64_t)args[SWITCH_PREV_TID].number);
	occupant->tid = id_from((uint64_t)args[SWITCH_NEXT_TID].number);
	occupant->prio = args[SWITCH_NEXT_PRIO].number;
	occupant->name_length = (uint8_t)name.length;
	if (name.length)
		memcpy(occupant->name, name.data, name.length);
}

// A task that is renamed while it runs must not get its old name back when it leaves.
static void follow_rename(struct perfetto_trace *self)
{
	ARRAY_EACH(occupant, self->occupants)
		occupant->name_length = 0;
}

// Our export puts the wake of a task that never slept right behind its switch-out, since Perfetto
// orders a tie only within one CPU. The waker was on some other CPU.
static inline bool is_displaced(struct perfetto_trace *self, const struct event *ev)
{
	const struct occupant *occupant = &ARRAY_AT(self->occupants, ev->cpu);

	return occupant->since_ns == ev->time_ns && occupant->prev_tid == event_id(ev, TASK_TID) &&
	       ev->tid != occupant->prev_tid && ev->tid != occupant->tid;
}

static inline struct error *from_ftrace(struct perfetto_trace *self, struct event_source *source,
					struct event *ev)
{
	struct trace *trace = self->survey.trace;
	const struct record *record = source->record;
	const struct tracepoint_type *tp;

	TRY(tracepoint_type_get(&self->tracepoints, (uint32_t)record->number, record_bytes(record),
				&tp));
	ev->type = tp->type;
	ev->kind = EV_OTHER;
	if (tp->type->kind == EV_OTHER ||
	    !((trace->request.kinds | KIND(EV_SWITCH)) & KIND(tp->type->kind)))
		return NULL;
	if (UNLIKELY(!tracepoint_decode(tp, record, source->args))) {
		trace_note(trace, ANOMALY_BAD_PAYLOAD, 1, "%.*s at %s s", STR_ARGS(tp->type->name),
			   format_time(ev->time_ns).text);
		return NULL;
	}
	ev->kind = (uint8_t)tp->type->kind;
	if (ev->kind == EV_SWITCH)
		finish_switch(self, source);
	else if (ev->kind == EV_WAKING && UNLIKELY(is_displaced(self, ev)))
		ev->cpu = NO_ID;
	else if (UNLIKELY(ev->kind == EV_NAME || ev->kind == EV_EXEC))
		follow_rename(self);
	return NULL;
}

static inline struct error *from_compact(struct perfetto_trace *self, struct event_source *source,
					 struct event *ev)
{
	const struct record *record = source->record;
	bool is_switch = record->form == RECORD_SWITCH;
	const struct tracepoint_type **tp = is_switch ? &self->switches : &self->wakings;
	const struct occupant *occupant = &ARRAY_AT(self->occupants, record->cpu);
	union arg_value *args = source->args;

	if (UNLIKELY(!*tp))
		TRY(tracepoint_type_get(&self->tracepoints,
					is_switch ? FTRACE_SCHED_SWITCH : FTRACE_SCHED_WAKING,
					STR_UNKNOWN, tp));
	memcpy(args, (*tp)->absent, sizeof(source->args));
	ev->type = (*tp)->type;
	ev->kind = is_switch ? EV_SWITCH : EV_WAKING;
	ev->tid = occupant->is_known ? occupant->tid : NO_ID;
	if (!is_switch) {
		args[TASK_TID].number = record->tid;
		args[TASK_NAME].text = record_bytes(record);
		args[WAKE_PRIO].number = record->number;
		args[WAKE_CPU].number = record->value;
		return NULL;
	}
	if (occupant->is_known && occupant->name_length) {
		char *name = self->store->prev_names[source - self->store->sources];

		memcpy(name, occupant->name, sizeof(occupant->name));
		args[SWITCH_PREV_NAME].text = (struct str){name, occupant->name_length};
	}
	args[SWITCH_PREV_TID].number = ev->tid;
	args[SWITCH_PREV_PRIO].number = known_if(occupant->is_known, occupant->prio);
	args[SWITCH_PREV_STATE].number = record->value;
	args[SWITCH_NEXT_TID].number = record->tid;
	args[SWITCH_NEXT_NAME].text = record_bytes(record);
	args[SWITCH_NEXT_PRIO].number = record->number;
	finish_switch(self, source);
	return NULL;
}

static void put_slice_fields(const struct event *ev, struct field_sink *sink)
{
	const struct record *record = ((const struct event_source *)ev->source)->record;

	field_put_text(sink, STR("type"), record->form == RECORD_BEGIN ? STR("begin") : STR("end"));
	if (record->bytes)
		field_put_text(sink, STR("name"), record_bytes(record));
	field_put_bits(sink, STR("track"), FIELD_HEX, (uint64_t)record->value);
}

static struct error *from_slice(struct perfetto_trace *self, struct event_source *source,
				struct event *ev)
{
	static const struct event_ops ops = {.fields = put_slice_fields};
	const struct record *record = source->record;
	struct track_owner owner =
		record->tid != NO_ID ? (struct track_owner){NO_ID, record->tid, true}
				     : survey_track_owner(&self->survey, (uint64_t)record->value);

	if (!self->slice_type) {
		TRY(trace_add_type(self->survey.trace, STR("track_event"), EV_MARKER,
				   &self->slice_type));
		event_type_use_decoded(self->slice_type);
		self->slice_type->ops = &ops;
	}
	ev->type = self->slice_type;
	ev->pid = owner.pid;
	ev->tid = owner.tid;
	source->args[MARKER_TEXT].text = STR_UNKNOWN;
	source->args[MARKER_PHASE].number = record->form == RECORD_BEGIN ? 'B' : 'E';
	source->args[MARKER_NAME].text = record_bytes(record);
	source->args[MARKER_TRACK].number = known_if(!owner.is_thread, record->value & INT64_MAX);
	return NULL;
}

static bool get_sample(const struct event *ev, struct sample *out)
{
	const struct survey *survey = ev->type->reader_data;
	const struct record *record = ((const struct event_source *)ev->source)->record;
	const struct counter *counter =
		(const void *)intern_text(&survey->counters, (uint32_t)record->number).data;
	static const struct named_frame nowhere;

	out->period = counter->period;
	out->rate_hz = counter->rate_hz;
	out->frames = &nowhere;
	out->frame_count = 1;
	out->has_stack = true;
	if (record->value >= 0) {
		struct str frames = intern_text(&survey->stacks, (uint32_t)record->value);

		out->frames = (const void *)frames.data;
		out->frame_count = frames.length / sizeof(*out->frames);
	}
	return true;
}

static struct error *from_sample(struct perfetto_trace *self, const struct record *record,
				 struct event *ev)
{
	static const struct event_ops ops = {.sample = get_sample};
	struct event_type **type = &ARRAY_AT(self->sample_types, record->number);

	if (!*type) {
		const struct counter *counter =
			(const void *)intern_text(&self->survey.counters, (uint32_t)record->number)
				.data;

		TRY(trace_add_type(self->survey.trace, counter->name, EV_SAMPLE, type));
		(*type)->ops = &ops;
		(*type)->reader_data = &self->survey;
	}
	ev->type = *type;
	ev->pid = record->pid;
	return NULL;
}

static bool starts_gap(struct perfetto_trace *self, const struct record *record)
{
	struct survey *survey = &self->survey;

	if (record->cpu == NO_ID) {
		int32_t tid = survey_track_owner(survey, (uint64_t)record->value).tid;

		map_put(&self->turning_unknown, (uint64_t)tid, self);
		return false;
	}

	struct occupant *occupant = &ARRAY_AT(self->occupants, record->cpu);
	// Nothing is known of a CPU before its first event and after its last, and that is no loss.
	bool is_gap = record->form == RECORD_LOSS
			      ? !survey->has_states || survey->trace->is_broken
			      : occupant->is_known &&
					record->time_ns < ARRAY_AT(survey->last_ns, record->cpu);

	occupant->is_known &= !is_gap;
	return is_gap;
}

// What is not an event of ftrace.
static NEVER_INLINE struct error *from_other(struct perfetto_trace *self,
					     struct event_source *source, struct event *ev)
{
	const struct record *record = source->record;

	for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
		source->args[i].number = UNKNOWN;
	if (record->form == RECORD_LOSS || record->form == RECORD_UNKNOWN) {
		ev->type = starts_gap(self, record) ? self->loss_type : self->blank_type;
		ev->flags = EVENT_SIDEBAND;
	} else if (record->form == RECORD_THREAD) {
		ev->type = self->thread_type;
		ev->flags = EVENT_SIDEBAND | EVENT_UNTIMED;
		source->args[TASK_TID].number = record->tid;
		source->args[TASK_NAME].text = record_bytes(record);
		source->args[TASK_PID].number = record->number;
		source->args[NAME_PARENT_PID].number = record->value;
	} else if (record->form == RECORD_SAMPLE) {
		TRY(from_sample(self, record, ev));
	} else {
		TRY(from_slice(self, source, ev));
	}
	ev->kind = (uint8_t)ev->type->kind;
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	enum { AHEAD = 24 };
	struct perfetto_trace *self = trace->state;
	struct sorter *sorter = &self->survey.blocks.sorter;

	if (!self->store)
		self->store = xrealloc(NULL, 1, sizeof(*self->store));
	TRY(sorter_fill(sorter, batch->events, BATCH_EVENTS, &batch->count));
	for (size_t i = 0; i < batch->count; i++) {
		struct event *ev = &batch->events[i];
		struct event_source *source = &self->store->sources[i];
		const struct record *record = source->record = ev->source;

		if (i + AHEAD < batch->count) {
			prefetch_bytes(ev[AHEAD].source, sizeof(*record));
			prefetch_to_write(source + AHEAD, sizeof(*source));
		}
		ev->args = source->args;
		ev->source = source;
		if (record->form == RECORD_FTRACE)
			TRY(from_ftrace(self, source, ev));
		else if (record->form <= RECORD_WAKING)
			TRY(from_compact(self, source, ev));
		else
			TRY(from_other(self, source, ev));
	}
	batch->is_last = sorter_is_done(sorter);
	return NULL;
}

static void keep_batch(struct trace *trace, struct kept *kept)
{
	struct perfetto_trace *self = trace->state;

	ARRAY_PUSH(kept->blocks, TAKE(self->store));
	sorter_keep(&self->survey.blocks.sorter, kept);
}

const struct reader perfetto_reader = {
	.name = "perfetto",
	.description = "a Perfetto trace",
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
	.keep = keep_batch,
};
