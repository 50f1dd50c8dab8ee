// Observes the model, and passes what it sees to Perfetto's tracks.
#include "export/exporter.h"

#include "base/units.h"
#include "export/perfetto/path.h"
#include "export/perfetto/sched.h"
#include "model/marker.h"
#include "model/pairs.h"
#include "trace/field_text.h"

enum { PAIR_KINDS = LATENCY_PAIR_KINDS | PAIR_KIND(PAIR_GUEST) };

// The events that no track or slice stands for, and that are shown as they are.
static const kind_set instant_kinds = KIND(EV_OTHER) | KIND(EV_CGROUP) | KIND(EV_FORK) |
				      KIND(EV_EXIT) | KIND(EV_EXEC) | KVM_ACCESS_KINDS |
				      KIND(EV_BLOCK_REQUEUE) | KIND(EV_SUSPEND) | KIND(EV_POLL) |
				      KIND(EV_SAMPLE) | KIND(EV_MARKER);

// A CPU's frequency or idle state from before the window, which still holds when it opens.
struct initial_value {
	uint32_t value;
	bool known;
};

struct capture {
	struct context *context;
	struct timeline timeline;
	struct tracks tracks;
	struct sched sched;
	struct pair_matcher *matcher;
	struct initial_value frequencies[PERFETTO_CPUS], idle_states[PERFETTO_CPUS];
	bool window_is_open;
	struct buffer fields;
};

static void write_power(struct capture *self, enum kernel_event kind, int32_t cpu, int64_t time_ns,
			uint32_t value)
{
	enum { STATE = 1, CPU_ID = 2 };
	struct open_event event =
		timeline_begin_event(&self->timeline, kind, (struct kernel_header){time_ns, cpu});

	proto_int(event.out, STATE, value);
	proto_int(event.out, CPU_ID, cpu);
	timeline_end_event(&self->timeline, event);
}

static void open_window(struct capture *self)
{
	const struct filter *filter = self->context->filter;

	if (self->window_is_open || self->context->model->now_ns < filter->from_ns ||
	    filter->from_ns > filter->to_ns)
		return;
	self->window_is_open = true;
	for (int32_t cpu = 0; cpu < PERFETTO_CPUS; cpu++) {
		if (self->frequencies[cpu].known)
			write_power(self, KERNEL_CPU_FREQUENCY, cpu, filter->from_ns,
				    self->frequencies[cpu].value);
		if (self->idle_states[cpu].known)
			write_power(self, KERNEL_CPU_IDLE, cpu, filter->from_ns,
				    self->idle_states[cpu].value);
	}
}

static void on_power(void *state, const struct event *ev)
{
	struct capture *self = state;
	const struct filter *filter = self->context->filter;
	int64_t now_ns = self->context->model->now_ns, value = event_int(ev, POWER_VALUE);
	int32_t cpu = event_id(ev, POWER_CPU) != NO_ID ? event_id(ev, POWER_CPU) : ev->cpu;
	bool is_idle = ev->kind == EV_CPU_IDLE;

	if (value == UNKNOWN || cpu == NO_ID || cpu >= PERFETTO_CPUS || ev->flags & EVENT_UNTIMED ||
	    !filter_has_cpu(filter, cpu))
		return;
	open_window(self);
	if (now_ns < filter->from_ns)
		(is_idle ? self->idle_states : self->frequencies)[cpu] =
			(struct initial_value){(uint32_t)value, true};
	else if (now_ns <= filter->to_ns)
		write_power(self, is_idle ? KERNEL_CPU_IDLE : KERNEL_CPU_FREQUENCY, cpu, now_ns,
			    (uint32_t)value);
}

static const struct task *unless_idle(const struct task *task)
{
	return task && !task_is_idle(task) ? task : NULL;
}

static void on_instant(void *state, const struct event *ev)
{
	struct capture *self = state;
	struct filter *filter = self->context->filter;

	if (ev->flags & (EVENT_SIDEBAND | EVENT_UNTIMED) || !filter_has_time(filter, ev->time_ns) ||
	    !filter_has_cpu(filter, ev->cpu))
		return;

	const struct task *task = model_current(self->context->model, ev);
	struct marker slice;

	if (!filter_has_task(filter, task) || (ev->kind == EV_MARKER && marker_read(ev, &slice)))
		return;
	self->fields.length = 0;
	fields_write_json(&self->fields, ev);
	tracks_add(&self->tracks, &(struct slice){TOPIC_EVENTS, unless_idle(task), ev->cpu,
						  ev->type->name, ev->time_ns, ev->time_ns, UNKNOWN,
						  .fields = buffer_view(&self->fields)});
}

static void on_pair(void *state, const struct pair *pair)
{
	struct capture *self = state;
	struct filter *filter = self->context->filter;
	enum pair_kind kind = pair->name->kind;
	// A call such as exit, or a lone event whose name merely looks like a start, has no length.
	bool unfinished = pair->fate == PAIR_UNFINISHED && !pair->name->never_returns &&
			  !pair->name->lacks_end;
	bool is_of_thread = kind != PAIR_IRQ && kind != PAIR_SOFTIRQ && kind != PAIR_BLOCK;
	struct slice slice = {
		.topic = kind == PAIR_GUEST ? PAIR_KVM : kind,
		.task = is_of_thread ? unless_idle(pair->task) : NULL,
		.cpu = kind == PAIR_BLOCK ? NO_ID : pair->cpu,
		.name = pair->name->text,
		.start_ns = pair->start_ns,
		.end_ns = unfinished ? self->context->model->now_ns : pair->end_ns,
		.result = known_if(!unfinished, pair->result),
		.unfinished = unfinished,
	};

	if ((pair->fate == PAIR_COMPLETE || unfinished) &&
	    timeline_clip(&self->timeline, &slice.start_ns, &slice.end_ns) &&
	    filter_has_cpu(filter, pair->cpu) && filter_has_task(filter, pair->task))
		tracks_add(&self->tracks, &slice);
}

static void on_interval(void *state, const struct interval *interval)
{
	sched_add(&((struct capture *)state)->sched, interval);
}

// Perfetto's CPU tracks have no way to say "unknown", and would show such time as idle.
static void on_span(void *state, const struct cpu_span *span)
{
	struct capture *self = state;
	struct slice slice = {TOPIC_STATE,    NULL,         span->cpu, STR("unknown"),
			      span->start_ns, span->end_ns, UNKNOWN};

	if (!span->task && filter_has_cpu(self->context->filter, span->cpu) &&
	    timeline_clip(&self->timeline, &slice.start_ns, &slice.end_ns))
		tracks_add(&self->tracks, &slice);
}

static void on_suspend(void *state, int64_t from_ns, int64_t to_ns)
{
	struct capture *self = state;
	struct slice slice = {.topic = TOPIC_STATE,
			      .cpu = NO_ID,
			      .name = STR("suspended"),
			      .start_ns = from_ns,
			      .end_ns = to_ns,
			      .result = UNKNOWN};

	if (timeline_clip(&self->timeline, &slice.start_ns, &slice.end_ns))
		tracks_add(&self->tracks, &slice);
}

static void on_loss(void *state, const struct event *ev)
{
	struct capture *self = state;

	if (ev->cpu < PERFETTO_CPUS && filter_has_time(self->context->filter, ev->time_ns))
		ARRAY_AT(self->timeline.bundles, MAX(ev->cpu, 0)).lost_events = true;
}

static struct coverage coverage(const struct trace *trace)
{
	return (struct coverage){trace->first_ns != UNKNOWN, "events with timestamps",
				 "perf record -a -e 'sched:*'"};
}

static struct error *create(struct context *context, void **state)
{
	struct capture *self = *state = NEW(struct capture);
	const struct observer observers[] = {
		{self, instant_kinds, on_instant, .interval = on_interval, .cpu_span = on_span},
		{self, KIND(EV_CPU_FREQUENCY) | KIND(EV_CPU_IDLE), on_power},
		{self, KIND(EV_LOST), on_loss, .suspended = on_suspend},
	};

	self->context = self->timeline.context = context;
	self->timeline.file = context->argument;
	self->tracks.timeline = &self->timeline;
	self->sched.tracks = &self->tracks;
	self->matcher = pair_matcher_create(
		context->model,
		&(struct pair_request){PAIR_KINDS, options_text(context->options, "arch"), on_pair,
				       self});
	for (size_t i = 0; i < COUNT_OF(observers); i++)
		model_observe(context->model, &observers[i]);
	path_track_prepare(context);
	// A reader may pass off the kinds that nobody asks for as EV_OTHER, and so as instants.
	context->request.kinds = ALL_KINDS;
	context->request.fields = true;
	return NULL;
}

static struct error *finish(void *state, struct result *result)
{
	struct capture *self = state;
	const struct tracks *tracks = &self->tracks;

	open_window(self);
	pair_matcher_finish(self->matcher);
	sched_finish(&self->sched);
	TRY(path_track_add(self->context, &self->tracks));
	timeline_finish(&self->timeline);
	if (self->context->model->cpus.count > PERFETTO_CPUS)
		result_warn(result,
			    "Perfetto has no tracks for CPUs from %d up, so runs there are "
			    "slices of their threads",
			    PERFETTO_CPUS);
	if (tracks->dropped)
		result_warn(result, "slices left out because too many overlap: %s",
			    format_count(tracks->dropped).text);
	context_warn_of_scope(self->context, result);
	context_warn_of_threadless(self->context, result, pair_matcher_threadless(self->matcher));
	result_remark(result, "wrote %s run%s on a CPU, %s slice%s and %s other event%s",
		      format_count(self->sched.runs).text, plural(self->sched.runs),
		      format_count(tracks->slices).text, plural(tracks->slices),
		      format_count(tracks->instants).text, plural(tracks->instants));
	return NULL;
}

static void destroy(void *state)
{
	struct capture *self = state;

	pair_matcher_destroy(self->matcher);
	sched_deinit(&self->sched);
	tracks_deinit(&self->tracks);
	timeline_deinit(&self->timeline);
	buffer_deinit(&self->fields);
	free(self);
}

static const struct analysis capture = {
	.manual.name = "export --as perfetto",
	.coverage = coverage,
	.create = create,
	.finish = finish,
	.destroy = destroy,
};

static struct error *run(struct job job, const char *path, struct result *result)
{
	return exporter_write_file(&capture, job, path, result);
}

const struct exporter perfetto_exporter = {.name = "perfetto", .run = run};
