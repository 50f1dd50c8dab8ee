#include "trace/trace.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "base/units.h"
#include "trace/ahead.h"
#include "trace/wild.h"

const struct anomaly_spec anomaly_specs[ANOMALY_KIND_COUNT] = {
#define X(constant, kind, verdict, meaning, reason) {kind, HEALTH_##verdict, meaning, reason},
	ANOMALIES(X)
#undef X
};

struct error *trace_create(const struct reader *reader, struct input *input,
			   const struct trace_request *request, struct trace **out)
{
	SCOPED(trace) struct trace *trace = NEW(struct trace);

	*trace = (struct trace){
		.reader = reader,
		.input = input,
		.request = *request,
		.format = reader->name,
		.omits_losses = reader->omits_losses,
		.machine_cpus = UNKNOWN,
		.progress = -1,
		.first_ns = UNKNOWN,
		.last_ns = UNKNOWN,
	};
	TRY(error_in_file(reader->open(trace), input_name(input)));
	*out = reader->keep ? ahead_create(TAKE(trace)) : TAKE(trace);
	return NULL;
}

void trace_abandon(struct trace *trace)
{
	if (trace->ahead)
		ahead_pause(trace->ahead);
}

void trace_stop(struct trace *trace)
{
	if (trace->ahead)
		ahead_stop(trace->ahead);
	if (trace->state)
		trace->reader->close(trace);
	trace->state = NULL;
}

void trace_destroy(struct trace *trace)
{
	if (!trace)
		return;
	trace_stop(trace);
	ahead_destroy(trace->ahead);
	free(trace->recorded_cpus.items);
	free(trace->build_ids.items);
	map_deinit(&trace->cgroup_paths);
	free(trace->types.items);
	pid_namespace_deinit(&trace->pid_namespace);
	arena_deinit(&trace->arena);
	free(trace);
}

static struct event_type *append_type(struct trace *trace, struct str name, enum event_kind kind)
{
	struct event_type *type = ARENA_NEW(&trace->arena, struct event_type);

	type->id = (uint32_t)trace->types.count;
	type->kind = kind;
	type->name = arena_copy(&trace->arena, name);
	ARRAY_PUSH(trace->types, type);
	return type;
}

struct error *trace_add_type(struct trace *trace, struct str name, enum event_kind kind,
			     struct event_type **out)
{
	if (trace->types.count >= LIMIT_EVENT_TYPES)
		return error_create(ERR_BAD_DATA, "it has over %d event types, which is the limit",
				    LIMIT_EVENT_TYPES);
	*out = append_type(trace, name.data ? name : STR(""), kind);
	return NULL;
}

const struct event_type *trace_sideband_type(struct trace *trace, enum event_kind kind)
{
	struct event_type *type = append_type(trace, STR(""), kind);

	event_type_use_decoded(type);
	if (kind == EV_NAME || kind == EV_NAME_HINT)
		type->args[NAME_PARENT_PID] = (struct arg){.layout = ARG_ABSENT};
	return type;
}

void trace_note(struct trace *trace, enum anomaly_kind kind, int64_t count, const char *format, ...)
{
	char text[400];
	va_list args;

	trace_count(trace, kind, count);
	if (trace->anomalies[kind].first.data || !count)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	trace->anomalies[kind].first = arena_copy(&trace->arena, str_from(text));
}

enum health_verdict trace_verdict_of(const struct trace *trace, enum anomaly_kind kind)
{
	// Such a recording sees a chosen task leave, but not arrive.
	bool is_expected = kind == ANOMALY_MISSING_SWITCH && trace->scope == SCOPE_TASKS &&
			   !trace->has_half_switches;

	// perf now and then copies the end of a buffer twice.
	is_expected |=
		kind == ANOMALY_DUPLICATE && trace->anomalies[kind].count < trace->events / 200;

	return trace->anomalies[kind].count && !is_expected ? anomaly_specs[kind].verdict
							    : HEALTH_WHOLE;
}

enum health_verdict trace_verdict(const struct trace *trace)
{
	enum health_verdict worst = HEALTH_WHOLE;

	for (enum anomaly_kind kind = 0; kind < ANOMALY_KIND_COUNT; kind++)
		worst = MAX(worst, trace_verdict_of(trace, kind));
	return worst;
}

bool trace_has_losses(const struct trace *trace)
{
	return trace->anomalies[ANOMALY_LOST_EVENTS].count ||
	       trace->anomalies[ANOMALY_UNCOUNTED_LOSS].count ||
	       trace->anomalies[ANOMALY_LOST_PACKETS].count;
}

int64_t trace_lost_events(const struct trace *trace)
{
	int64_t counted = trace->anomalies[ANOMALY_LOST_EVENTS].count;

	return known_if(counted || !(trace_has_losses(trace) || trace->omits_losses), counted);
}

// An event that is the first of its type, or sideband, or untimed, or out of order.
static void tally_rare(struct trace *trace, const struct event *ev)
{
	trace->kinds_seen |= KIND(ev->type->kind);
	if (!event_marks_time(ev))
		return;
	if (trace->last_ns == UNKNOWN)
		trace->first_ns = ev->time_ns;
	if (ev->time_ns >= trace->last_ns) {
		trace->last_ns = ev->time_ns;
		return;
	}
	trace->first_ns = MIN(trace->first_ns, ev->time_ns);
	trace_note(trace, ANOMALY_TIME_BACKWARDS, 1, "%s s comes after %s s",
		   format_time(ev->time_ns).text, format_time(trace->last_ns).text);
}

// The trace owns its types; events only lend them out as constant.
static inline struct event_type *own_type(const struct event *ev)
{
	return (struct event_type *)ev->type;
}

// Counts events while they are regular. Returns the first that is not.
static const struct event *tally_regular(const struct event *ev, const struct event *end,
					 int64_t last_ns)
{
	for (; ev < end && ev->time_ns >= last_ns && ev->type->count &&
	       !(ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED));
	     ev++) {
		own_type(ev)->count++;
		last_ns = ev->time_ns;
	}
	return ev;
}

static void tally(struct trace *trace, struct batch *batch)
{
	const struct event *next = batch->events, *end = next + batch->count;
	int64_t events = (int64_t)batch->count;

	if (batch->is_regular && events && trace->last_ns != UNKNOWN &&
	    next->time_ns >= trace->last_ns) {
		for (; trace->request.type_counts && next < end; next++)
			own_type(next)->count++;
		next = end;
		trace->last_ns = end[-1].time_ns;
	}
	batch->is_regular = true;
	while (next < end) {
		const struct event *rare =
			trace->last_ns == UNKNOWN ? next : tally_regular(next, end, trace->last_ns);

		if (rare > next)
			trace->last_ns = rare[-1].time_ns;
		if (rare == end)
			break;
		batch->is_regular = false;
		own_type(rare)->count += !(rare->flags & EVENT_SIDEBAND);
		events -= rare->flags & EVENT_SIDEBAND;
		tally_rare(trace, rare);
		next = rare + 1;
	}
	for (const struct event *ev = batch->events; !trace->names_cpus && ev < end; ev++)
		trace->names_cpus = ev->cpu != NO_ID;
	accumulate(&trace->events, events);
}

// A reader sees only that its input ends early, and not why.
static void note_input_damage(struct trace *trace, const char *damage)
{
	struct anomaly *cut = &trace->anomalies[ANOMALY_TRUNCATED];

	if (!cut->count)
		trace_note(trace, ANOMALY_TRUNCATED, 1, "%s", damage);
	else if (cut->first.data && !str_contains(cut->first, damage))
		cut->first = arena_format(&trace->arena, "%.*s; %s", STR_ARGS(cut->first), damage);
}

struct error *trace_next(struct trace *trace, struct batch *batch)
{
	batch_clear(batch);
	TRY(error_in_file((trace->ahead ? ahead_next : trace->reader->next)(trace, batch),
			  input_name(trace->input)));
	drop_wild_times(trace, batch);
	tally(trace, batch);
	if (trace->pid_namespace.verdict != NAMESPACE_HOST && trace_has(trace, KIND(EV_SWITCH)))
		pid_namespace_translate(&trace->pid_namespace, batch, trace->scope != SCOPE_TASKS);
	if (!batch->count && input_damage(trace->input))
		note_input_damage(trace, input_damage(trace->input));
	return NULL;
}
