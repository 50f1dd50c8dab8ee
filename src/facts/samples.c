#include "facts/samples.h"

#include "facts/samples/off_cpu.h"
#include "facts/samples/periods.h"
#include "facts/samples/recent.h"
#include "facts/samples/wall.h"

// What has been worked out about an event type, or about a counter that is read with another's
// samples.
struct source {
	bool is_judged, is_chosen;
	struct sampled_event *event; // made at its first sample in the window
	ARRAY(struct last_sample) last; // by CPU, from NO_ID
};

typedef ARRAY(struct source) source_list;

struct samples {
	struct model *model;
	const struct filter *filter;
	struct samples_request request;
	struct sample_facts facts;
	bool limit_was_raised; // on the frames of a stack, so none that has reached it was cut
	bool is_finished;

	struct symbolizer *symbolizer;
	struct place_roles roles;
	struct periods periods;
	struct sample_sums sums;
	struct deferred_stacks deferred;
	struct recent_chains recent;
	struct off_cpu off_cpu;
	struct wall_clock wall;
	source_list types, counters; // by type id, and by a reading's `event_index`
	struct groups groups;

	// Stand-ins for tasks, in a format that names only programs.
	struct task_set applications;
	struct intern application_names;
};

static const struct task *application_named(struct samples *self, struct str name)
{
	uint32_t index = intern_id(&self->application_names, name) + 1;

	if (index == self->applications.all.count) {
		struct task *task = task_set_add(&self->applications, (int32_t)index);

		task_rename(&self->applications, task, name);
		task->tid = NO_ID;
	}
	return self->applications.all.items[index];
}

static bool suits_mode(enum samples_mode mode, enum event_unit unit)
{
	if (mode == SAMPLES_WALL)
		return unit == UNIT_CPU_NS || unit == UNIT_CYCLES;
	return mode != SAMPLES_OFF_CPU || unit == UNIT_OFF_CPU_NS;
}

static bool is_chosen(struct samples *self, struct source *source, struct str name)
{
	const struct samples_request *request = &self->request;

	if (UNLIKELY(!source->is_judged)) {
		source->is_judged = true;
		source->is_chosen =
			suits_mode(request->mode, event_unit_of(name)) &&
			(!request->has_event || request->has_event(request->chooser, name));
	}
	return source->is_chosen;
}

// A timer's samples are themselves taken in a hard interrupt, so only a soft one tells anything.
static bool is_in_softirq(const struct samples *self, const struct event *ev)
{
	const struct cpu *cpu = model_cpu(self->model, ev->cpu);

	return cpu && cpu->interrupt & EVENT_SOFTIRQ;
}

// The idle task is idle unless it serves an interrupt. Names decide only in a trace without tasks.
static bool is_idle(struct samples *self, const struct event *ev, const struct observation *seen)
{
	if (!seen->task || seen->task->tid == NO_ID)
		return stack_has_role(&self->roles, seen->stack, PLACE_IDLE_LOOP) &&
		       !stack_has_role(&self->roles, seen->stack, PLACE_INTERRUPT);
	return task_is_idle(seen->task) && !is_in_softirq(self, ev) &&
	       !stack_has_role(&self->roles, seen->stack, PLACE_INTERRUPT);
}

static struct place_list resolve(struct samples *self, const struct event *ev,
				 const struct sample *sample)
{
	struct place_list stack =
		symbolizer_resolve(self->symbolizer, self->model->trace, ev, sample);
	struct sample_gaps *gaps = &self->facts.gaps;

	if (!sample->has_stack || self->request.mode == SAMPLES_SELF ||
	    !filter_has_time(self->filter, ev->time_ns) || !filter_has_cpu(self->filter, ev->cpu))
		return stack;
	gaps->stacks++;
	self->limit_was_raised |= sample->is_past_limit;
	if (UNLIKELY(sample->cut_depth)) {
		gaps->cut_stacks++;
		gaps->cut_depth = sample->cut_depth;
	} else if (UNLIKELY(sample->is_half_unwound ||
			    (sample->registers.size &&
			     symbolizer_stopped_early(self->symbolizer)))) {
		gaps->half_unwound++;
	}
	return stack;
}

static void drop_callers(struct sample *sample)
{
	sample->frame_count = MIN(sample->frame_count, 1);
	if (sample->address)
		sample->chain.size = sample->registers.size = 0;
	sample->cookie = 0;
}

static struct observation observe(struct samples *self, const struct event *ev,
				  struct sample *sample)
{
	struct observation seen = {
		.cpu = ev->cpu,
		.task = sample->application.data ? application_named(self, sample->application)
						 : model_current(self->model, ev),
	};

	if (self->request.mode == SAMPLES_SELF && seen.task && seen.task->tid > 0)
		drop_callers(sample);
	seen.stack = resolve(self, ev, sample);
	seen.cookie = sample->cookie;
	seen.is_idle = is_idle(self, ev, &seen);
	if (self->request.mode == SAMPLES_SELF)
		seen.stack.count = 1;
	return seen;
}

static ALWAYS_INLINE void add(struct samples *self, struct source *source, struct str name,
			      const struct event *ev, const struct sample *sample,
			      struct observation *seen)
{
	struct sampled_event *event = source->event;

	if (UNLIKELY(self->request.mode == SAMPLES_WALL)) {
		wall_clock_sample(&self->wall, *seen);
		return;
	}
	if (UNLIKELY(!event)) {
		event = source->event = sample_sums_event(&self->sums, name);
		event->is_tracepoint = ev->kind != EV_SAMPLE;
		event->rate_hz = sample->rate_hz;
		if (!event->all.samples)
			event->first_ns = ev->time_ns;
	}
	event->last_ns = ev->time_ns;
	event->has_stacks |= sample->has_stack;
	seen->event = event;
	if (LIKELY(seen->sum.samples == 1))
		seen->sum.period = period_if_possible(event, &ARRAY_AT(source->last, ev->cpu + 1),
						      ev, seen->sum.period, self->model->start_ns);
	deferred_stacks_add(&self->deferred, seen);
}

// `perf record -e '{a,b}:S'` reads every counter of the group at each sample of the first. As in
// perf, each that has gained gets a sample, with the gain as its period.
static void on_group_sample(struct samples *self, const struct event *ev, struct sample *sample)
{
	bool is_in_window = filter_has_time(self->filter, ev->time_ns);
	struct observation seen =
		is_in_window ? observe(self, ev, sample) : (struct observation){0};

	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct counter_reading *reading = &sample->readings[i];
		struct source *source = &ARRAY_AT(self->counters, reading->event_index);

		seen.sum = (struct sample_sum){1, periods_gain(&self->periods, reading)};
		if (!is_chosen(self, source, reading->event) || !seen.sum.period)
			continue;
		self->facts.has_chosen_event = true;
		if (is_in_window)
			add(self, source, reading->event, ev, sample, &seen);
	}
}

static struct observation add_sample(struct samples *self, struct source *source,
				     const struct event *ev, struct sample *sample)
{
	struct observation seen = observe(self, ev, sample);

	seen.sum = (struct sample_sum){sample->count, sample->period};
	add(self, source, ev->type->name, ev, sample, &seen);
	return seen;
}

// Whether its address and chain say all of it, and nothing about it needs counting or checking.
static bool is_plain(const struct samples *self, const struct sampled_event *event,
		     const struct event *ev, const struct sample *sample)
{
	return event && self->request.mode == SAMPLES_ON_CPU && sample->count == 1 &&
	       !sample->frame_count && !sample->registers.size && !sample->cookie &&
	       !sample->cut_depth && (uint64_t)sample->period <= INT32_MAX &&
	       (event->periods_vary || sample->period == event->last_period) &&
	       filter_has_cpu(self->filter, ev->cpu);
}

static void add_plain_sample(struct samples *self, struct source *source, const struct event *ev,
			     struct sample *sample)
{
	const struct chain_key key = {
		.event = source->event,
		.task = model_current(self->model, ev),
		.mappings = symbolizer_mappings_version(self->symbolizer, ev->pid),
		.address = sample->address,
		.cpu = self->request.by.cpu ? ev->cpu : NO_ID,
		.space = (uint16_t)sample->space,
		.is_in_softirq = is_in_softirq(self, ev),
	};
	struct recent_chain *entry = recent_chains_count(&self->recent, &key, sample);

	if (UNLIKELY(entry)) {
		struct observation seen = add_sample(self, source, ev, sample);

		recent_chains_keep(&self->recent, entry, &key, sample, &seen);
		return;
	}
	self->facts.gaps.stacks += sample->has_stack;
	source->event->last_ns = ev->time_ns;
	ARRAY_AT(source->last, ev->cpu + 1) = last_sample_of(ev, sample->period);
}

static void on_sample(struct samples *self, const struct event *ev)
{
	struct source *source = &ARRAY_AT(self->types, ev->type->id);
	bool is_wanted = is_chosen(self, source, ev->type->name);
	struct sample sample;

	if ((!is_wanted && ev->kind != EV_SAMPLE) || !event_sample(ev, &sample) ||
	    (ev->kind != EV_SAMPLE && !sample.has_stack))
		return;
	if (UNLIKELY(sample.reading_count) && ev->kind == EV_SAMPLE) {
		on_group_sample(self, ev, &sample);
		return;
	}
	if (!is_wanted)
		return;
	self->facts.has_chosen_event = true;
	if (UNLIKELY(ev->flags & EVENT_UNTIMED) && filter_has_window(self->filter) &&
	    event_unit_of(ev->type->name) == UNIT_OFF_CPU_NS) {
		self->facts.gaps.untimed++;
		return;
	}
	if (!filter_has_time(self->filter, ev->time_ns))
		return;
	if (is_plain(self, source->event, ev, &sample) && recent_chains_pay_off(&self->recent))
		add_plain_sample(self, source, ev, &sample);
	else
		add_sample(self, source, ev, &sample);
}

static void on_switch(struct samples *self, const struct event *ev)
{
	int32_t tid = event_id(ev, SWITCH_PREV_TID);
	struct place_list stack = {0};
	struct sample sample;

	if (tid <= 0 || ev->flags & EVENT_UNTIMED)
		return;
	if (event_sample(ev, &sample) && sample.has_stack)
		stack = resolve(self, ev, &sample);
	self->facts.gaps.switches += stack.count > 0;
	if (self->request.mode == SAMPLES_WALL)
		wall_clock_leave(&self->wall, model_task(self->model, tid), stack, sample.cookie);
	else
		off_cpu_leave(&self->off_cpu, model_task(self->model, tid), ev, stack,
			      sample.cookie);
}

// sched_wakeup may be written on the sleeper's CPU, so it counts only without sched_waking.
static void on_wake(struct samples *self, const struct event *ev)
{
	int32_t tid = event_id(ev, TASK_TID);
	const struct task *task = tid > 0 ? task_set_find(&self->model->tasks, tid) : NULL;
	struct sample sample;

	if (task && (task->state == TASK_ASLEEP || task->state == TASK_BLOCKED) &&
	    (ev->kind == EV_WAKING || !trace_has(self->model->trace, KIND(EV_WAKING))) &&
	    event_sample(ev, &sample) && sample.has_stack)
		wall_clock_wake(
			&self->wall, task,
			symbolizer_resolve(self->symbolizer, self->model->trace, ev, &sample));
}

// The only sideband with a stack is the user half of those that were deferred.
static void on_sideband(struct samples *self, const struct event *ev)
{
	struct sample sample;
	struct place_list stack = {0};

	if (ev->kind != EV_OTHER || ev->tid <= 0 || !event_sample(ev, &sample) || !sample.cookie)
		return;
	if (sample.chain.size)
		stack = symbolizer_resolve(self->symbolizer, self->model->trace, ev, &sample);
	deferred_stacks_complete(&self->deferred, model_task(self->model, ev->tid), sample.cookie,
				 stack);
}

static void on_event(void *context, const struct event *ev)
{
	struct samples *self = context;

	if (UNLIKELY(ev->flags & EVENT_SIDEBAND))
		on_sideband(self, ev);
	else if (ev->kind == EV_SAMPLE || self->request.mode == SAMPLES_ON_CPU)
		on_sample(self, ev);
	else if (ev->kind == EV_SWITCH && self->request.mode != SAMPLES_ON_CPU)
		on_switch(self, ev);
	else if (KIND(ev->kind) & WAKE_KINDS && self->request.mode == SAMPLES_WALL)
		on_wake(self, ev);
}

static void on_interval(void *context, const struct interval *interval)
{
	struct samples *self = context;

	if (self->request.mode == SAMPLES_OFF_CPU)
		off_cpu_add_interval(&self->off_cpu, interval);
	else if (interval->state == TASK_RUNNING)
		wall_clock_add_run(&self->wall, interval);
}

void samples_add_time_off(struct samples *self, const struct interval *interval,
			  const struct time_off_part *part)
{
	wall_clock_add_time_off(&self->wall, interval, part);
}

static void on_process_change(void *self, const struct event *ev)
{
	symbolizer_follow(((struct samples *)self)->symbolizer, ev);
}

// Of the other events, only sideband matters, whose types have no name.
static bool wants_type(void *self UNUSED, const struct event_type *type)
{
	return !type->name.length;
}

static struct observer observer_of(struct samples *self)
{
	struct observer observer = {.self = self,
				    .kinds = KIND(EV_SAMPLE),
				    .event = on_event,
				    .wants_type = wants_type};

	if (self->request.mode == SAMPLES_OFF_CPU || self->request.mode == SAMPLES_WALL)
		observer.kinds |= KIND(EV_OTHER);
	if (self->request.mode == SAMPLES_WALL) {
		observer.kinds |= KIND(EV_SWITCH) | KIND(EV_WAKING) | KIND(EV_WAKEUP);
		observer.interval = on_interval;
	}
	return observer;
}

// For what counts only with a stack.
static void observe_tracepoints(void *context)
{
	struct samples *self = context;

	if (self->request.mode == SAMPLES_OFF_CPU)
		model_observe(self->model, &(struct observer){self, KIND(EV_SWITCH), on_event,
							      .interval = on_interval});
	else
		model_observe(self->model, &(struct observer){self, ALL_KINDS & ~KIND(EV_SAMPLE),
							      on_event, .ignores_args = true});
}

struct error *samples_create(struct model *model, const struct filter *filter,
			     const struct samples_request *request, struct samples **out)
{
	SCOPED(samples) struct samples *self = NEW(struct samples);

	self->model = model;
	self->filter = filter;
	self->request = *request;
	self->request.symbols.lines |= request->by.line;
	task_set_init(&self->applications);
	TRY(symbolizer_create_for(&self->request.symbols, &self->symbolizer));
	self->facts.catalog = self->roles.catalog = symbolizer_catalog(self->symbolizer);
	self->sums = (struct sample_sums){
		.request = &self->request, .filter = filter, .facts = &self->facts};
	self->deferred.sums = self->recent.sums = &self->sums;
	self->off_cpu = (struct off_cpu){.out = &self->deferred, .roles = &self->roles};
	self->wall = (struct wall_clock){.model = model,
					 .symbolizer = self->symbolizer,
					 .out = &self->deferred,
					 .roles = &self->roles};

	struct observer observer = observer_of(self);

	model_observe(model, &observer);
	if (request->mode == SAMPLES_ON_CPU || request->mode == SAMPLES_OFF_CPU)
		model_start_late(model, (struct late_start){.at_stacks = true,
							    .start = observe_tracepoints,
							    .self = self});
	model_observe(model, &(struct observer){self, SYMBOLIZER_KINDS, on_process_change});
	*out = TAKE(self);
	return NULL;
}

static void source_list_deinit(source_list *sources)
{
	ARRAY_EACH(source, *sources)
		free(source->last.items);
	free(sources->items);
}

void samples_destroy(struct samples *self)
{
	if (!self)
		return;
	groups_deinit(&self->groups);
	recent_chains_deinit(&self->recent);
	off_cpu_deinit(&self->off_cpu);
	wall_clock_deinit(&self->wall);
	deferred_stacks_deinit(&self->deferred);
	sample_sums_deinit(&self->sums);
	periods_deinit(&self->periods);
	symbolizer_destroy(self->symbolizer);
	task_set_deinit(&self->applications);
	intern_deinit(&self->application_names);
	source_list_deinit(&self->types);
	source_list_deinit(&self->counters);
	free(self->roles.by_place.items);
	free(self->facts.events.items);
	free(self->facts.rows.items);
	free(self->facts.hidden.items);
	free(self->facts.binaries.items);
	free(self);
}

static bool any_task(void *context UNUSED, const struct task *task UNUSED)
{
	return true;
}

// How many samples of one event can be taken at one time. Task 0 is the idle task, seen or not.
static size_t parallelism(const struct model *model)
{
	size_t tasks = model->tasks.all.count - 1, cpus = model_cpu_count(model);

	if (cpus)
		return cpus;
	return tasks ? tasks : (size_t)MAX(model->trace->machine_cpus, 1);
}

const struct sample_facts *samples_finish(struct samples *self, struct filter *filter)
{
	const struct task_set *tasks =
		self->application_names.texts.count ? &self->applications : &self->model->tasks;

	if (self->is_finished)
		return &self->facts;
	self->is_finished = true;
	recent_chains_flush(&self->recent);
	off_cpu_finish(&self->off_cpu);
	wall_clock_finish(&self->wall);
	deferred_stacks_finish(&self->deferred);
	if (self->sums.buckets.count || filter_chooses_tasks(filter))
		groups_init(&self->groups, tasks, filter, any_task, NULL);
	sample_sums_finish(&self->sums, &self->groups);
	stack_tree_settle(&self->sums.stacks);
	ARRAY_EACH(event, self->facts.events)
		sampled_event_finish(*event, parallelism(self->model));
	if (self->limit_was_raised)
		self->facts.gaps.cut_stacks = 0;
	self->facts.gaps.not_unwound = symbolizer_not_unwound(self->symbolizer);
	return &self->facts;
}

struct stack_tree *samples_stacks(struct samples *self)
{
	return &self->sums.stacks;
}

struct stack_owner samples_stack_owner(const struct samples *self, uint32_t root_frame)
{
	const struct bucket *bucket = self->sums.buckets.items[root_frame];
	struct stack_owner owner = {bucket->event};

	owner.is_chosen = sample_sums_group(&self->sums, &self->groups, bucket->task, &owner.group);
	return owner;
}
