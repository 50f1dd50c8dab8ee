// perfwhiz's cdict. Its rows are finished intervals, in microseconds, and not raw events.
#include <inttypes.h>

#include "base/limits.h"
#include "base/map.h"
#include "readers/cdict/rows.h"
#include "trace/trace.h"

struct cdict {
	struct cdict_rows *rows;
	int64_t row_number;
	struct map types; // by the address of their name
	struct map vcpu_names; // by tid, the address of the name that the model was last told
	const struct event_type *name_type;

	// What the batch's events point to.
	struct cdict_row sources[BATCH_EVENTS];
	union arg_value args[BATCH_EVENTS][EVENT_MAX_ARGS];
};

static int probe(UNUSED const struct input *input, struct str head)
{
	return cdict_detect(head) ? 100 : 0;
}

static struct error *open_trace(struct trace *trace)
{
	struct cdict *self = trace->state = NEW(struct cdict);

	TRY(cdict_rows_create(trace->input, &self->rows));
	if (cdict_rows_are_cut(self->rows))
		trace_note(trace, ANOMALY_TRUNCATED, 1, "the file ends inside its last column");
	self->name_type = trace_sideband_type(trace, EV_NAME);
	return NULL;
}

static void close_trace(struct trace *trace)
{
	struct cdict *self = trace->state;

	cdict_rows_destroy(self->rows);
	map_deinit(&self->types);
	map_deinit(&self->vcpu_names);
	free(self);
}

static void put_fields(const struct event *ev, struct field_sink *sink)
{
	const struct cdict_row *row = ev->source;

	for (size_t i = CDICT_PID; i < CDICT_COLUMNS; i++) {
		struct str name = str_from(cdict_column_names[i]);

		if (row->cells[i].text.data)
			field_put_text(sink, name, row->cells[i].text);
		else if (row->cells[i].number != UNKNOWN)
			field_put_int(sink, name, row->cells[i].number);
		else
			field_put_mark(sink, name, FIELD_NULL);
	}
}

// perf's scripting interface spells sched:sched_switch as sched__sched_switch.
static struct error *find_type(struct trace *trace, const struct cdict_row *row,
			       struct event_type **out)
{
	static const struct event_ops ops = {.fields = put_fields};
	static const enum event_kind kinds[CDICT_OTHER + 1] = {
		[CDICT_SWITCH] = EV_SLICE,       [CDICT_SLEEP] = EV_STAT_SLEEP,
		[CDICT_IOWAIT] = EV_STAT_IOWAIT, [CDICT_KVM_ENTRY] = EV_KVM_ENTRY,
		[CDICT_KVM_EXIT] = EV_KVM_EXIT,
	};
	struct cdict *self = trace->state;
	struct str spelt = row->cells[CDICT_EVENT].text, name = spelt, system = STR_UNKNOWN;

	if ((*out = map_get(&self->types, (uintptr_t)spelt.data)))
		return NULL;
	str_cut(spelt, "__", &system, &name);
	TRY(trace_add_type(trace, name, kinds[row->event], out));
	event_type_use_decoded(*out);
	(*out)->system = arena_copy(&trace->arena, system);
	(*out)->ops = &ops;
	map_put(&self->types, (uintptr_t)spelt.data, *out);
	return NULL;
}

static int64_t cell_ns(const struct cdict_row *row, enum cdict_column column)
{
	int64_t usecs = row->cells[column].number;

	return usecs >= 0 && usecs <= LATEST_TIME_NS / NS_PER_US ? usecs * NS_PER_US : UNKNOWN;
}

static int32_t cell_id(const struct cdict_row *row, enum cdict_column column, int32_t most)
{
	int64_t id = row->cells[column].number;

	return id >= 0 && id <= most ? (int32_t)id : NO_ID;
}

// False if the row lacks what its kind requires.
static bool fill_args(const struct cdict_row *row, const struct event *ev, union arg_value *args)
{
	int64_t duration_ns = cell_ns(row, CDICT_DURATION);

	for (size_t i = 0; i < EVENT_MAX_ARGS; i++)
		args[i].number = UNKNOWN;
	switch (ev->kind) {
	case EV_SLICE:
		args[SWITCH_PREV_TID].number = ev->tid;
		args[SWITCH_PREV_NAME].text = row->cells[CDICT_TASK_NAME].text;
		args[SWITCH_NEXT_TID].number = cell_id(row, CDICT_NEXT_PID, INT32_MAX);
		args[SWITCH_NEXT_NAME].text = row->cells[CDICT_NEXT_COMM].text;
		args[SWITCH_RAN_NS].number = duration_ns;
		break;
	case EV_STAT_SLEEP:
	case EV_STAT_IOWAIT:
		args[TASK_TID].number = ev->tid;
		args[TASK_NAME].text = row->cells[CDICT_TASK_NAME].text;
		args[STAT_NS].number = duration_ns;
		break;
	case EV_KVM_ENTRY:
	case EV_KVM_EXIT:
		if (ev->kind == EV_KVM_EXIT)
			args[KVM_REASON].number = row->cells[CDICT_NEXT_COMM].number;
		args[KVM_REASON_NAME].text =
			ev->kind == EV_KVM_EXIT ? row->cells[CDICT_NEXT_COMM].text : STR_UNKNOWN;
		args[KVM_ELAPSED_NS].number = duration_ns;
		break;
	default:
		return true;
	}
	return ev->tid != NO_ID && duration_ns != UNKNOWN;
}

// Appends an event at the row's time and place; the caller fills in its arguments.
static struct event *add_event(struct cdict *self, struct batch *batch, const struct cdict_row *row,
			       const struct event_type *type)
{
	struct event *ev = &batch->events[batch->count];

	ev->time_ns = cell_ns(row, CDICT_USECS);
	ev->type = type;
	ev->args = self->args[batch->count];
	ev->source = &self->sources[batch->count++];
	ev->tid = cell_id(row, CDICT_PID, INT32_MAX);
	ev->pid = NO_ID;
	ev->cpu = cell_id(row, CDICT_CPU, LIMIT_CPUS - 1);
	ev->args_size = 0;
	ev->kind = (uint8_t)type->kind;
	ev->flags = type == self->name_type ? EVENT_SIDEBAND : 0;
	return ev;
}

// The vocabulary's KVM events carry no name, and a pinned vCPU may be in no other row.
static void name_vcpu(struct cdict *self, struct batch *batch, const struct cdict_row *row)
{
	union arg_value *args = self->args[batch->count];
	struct str name = row->cells[CDICT_TASK_NAME].text;
	int32_t tid = cell_id(row, CDICT_PID, INT32_MAX);

	if (!name.data || tid == NO_ID || map_get(&self->vcpu_names, (uint64_t)tid) == name.data)
		return;
	map_put(&self->vcpu_names, (uint64_t)tid, (void *)name.data);
	args[TASK_TID].number = tid;
	args[TASK_NAME].text = name;
	args[TASK_PID].number = UNKNOWN;
	add_event(self, batch, row, self->name_type);
}

static struct error *add_row(struct trace *trace, struct batch *batch, const struct cdict_row *row)
{
	struct cdict *self = trace->state;
	struct event_type *type;

	if (cell_ns(row, CDICT_USECS) == UNKNOWN || !row->cells[CDICT_EVENT].text.data) {
		trace_note(trace, ANOMALY_BAD_RECORD, 1, "row %" PRId64 " has no event or no time",
			   self->row_number);
		return NULL;
	}
	TRY(find_type(trace, row, &type));
	if (row->event == CDICT_KVM_ENTRY || row->event == CDICT_KVM_EXIT)
		name_vcpu(self, batch, row);
	if (trace->request.fields)
		self->sources[batch->count] = *row;

	union arg_value *args = self->args[batch->count];
	struct event *ev = add_event(self, batch, row, type);

	if (!fill_args(row, ev, args)) {
		ev->kind = EV_OTHER;
		trace_note(trace, ANOMALY_BAD_PAYLOAD, 1,
			   "row %" PRId64 " lacks a tid or a duration", self->row_number);
	}
	return NULL;
}

static struct error *next_batch(struct trace *trace, struct batch *batch)
{
	enum { MOST_EVENTS_OF_A_ROW = 2 };
	struct cdict *self = trace->state;

	while (batch->count + MOST_EVENTS_OF_A_ROW <= BATCH_EVENTS) {
		struct cdict_row *row;

		TRY(cdict_rows_next(self->rows, &row));
		if ((batch->is_last = !row))
			break;
		self->row_number++;
		TRY(add_row(trace, batch, row));
	}
	trace->progress = cdict_rows_progress(self->rows);
	return NULL;
}

const struct reader cdict_reader = {
	.name = "cdict",
	.description = "cdict of perfwhiz, new or old",
	.omits_losses = true,
	.keeps_file_order = true,
	.probe = probe,
	.open = open_trace,
	.next = next_batch,
	.close = close_trace,
};
