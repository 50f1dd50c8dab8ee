#include "analyses/analysis.h"
#include "analyses/profile/off_cpu.h"
#include "analyses/profile/report.h"
#include "base/escape.h"
#include "base/units.h"

// What has been worked out about an event type.
struct source {
	bool is_judged, is_chosen;
	struct meter *meter; // made at its first sample in the window
};

struct profile {
	struct context *context;
	struct choices choices;
	struct symbolizer *symbolizer;
	struct profile_tally tally;
	struct off_cpu off_cpu;
	ARRAY(struct source) sources; // by type id
	bool has_chosen_event;

	// Stand-ins for tasks, in a format that names only programs.
	struct task_set applications;
	struct intern application_names;
};

static const struct task *application_named(struct profile *self, struct str name)
{
	uint32_t index = intern_id(&self->application_names, name) + 1;

	if (index == self->applications.all.count) {
		struct task *task = task_set_add(&self->applications, (int32_t)index);

		task_rename(&self->applications, task, name);
		task->tid = NO_ID;
	}
	return self->applications.all.items[index];
}

static void on_sample(struct profile *self, const struct event *ev)
{
	struct model *model = self->context->model;
	struct source *source = &ARRAY_AT(self->sources, ev->type->id);
	struct sample sample;

	if (UNLIKELY(!source->is_judged))
		*source = (struct source){true, choices_have_event(&self->choices, ev->type->name)};
	if (!source->is_chosen || !event_sample(ev, &sample) ||
	    (ev->kind != EV_SAMPLE && !sample.has_stack))
		return;
	self->has_chosen_event = true;
	if (!filter_has_time(self->context->filter, ev->time_ns))
		return;
	if (UNLIKELY(!source->meter)) {
		source->meter = profile_tally_meter(&self->tally, ev->type->name);
		source->meter->is_tracepoint = ev->kind != EV_SAMPLE;
		source->meter->rate_hz = sample.rate_hz;
	}
	source->meter->has_stacks |= sample.has_stack;

	struct observation seen = {
		.meter = source->meter,
		.cpu = ev->cpu,
		.task = sample.application.data ? application_named(self, sample.application)
						: model_current(model, ev),
		.amount = {sample.count, sample.period},
		.stack = symbolizer_resolve(self->symbolizer, model->trace, ev, &sample),
	};

	profile_tally_add(&self->tally, &seen);
}

static void on_event(void *context, const struct event *ev)
{
	struct profile *self = context;

	if (!(ev->flags & EVENT_SIDEBAND) &&
	    (ev->kind == EV_SAMPLE || self->context->model->trace->has_stacks))
		on_sample(self, ev);
}

static void on_switch(void *context, const struct event *ev)
{
	struct profile *self = context;
	struct model *model = self->context->model;
	int32_t tid = event_id(ev, SWITCH_PREV_TID);
	struct place_list stack = {0};
	struct sample sample;

	if (tid <= 0 || ev->flags & EVENT_UNTIMED)
		return;
	if (event_sample(ev, &sample) && sample.has_stack)
		stack = symbolizer_resolve(self->symbolizer, model->trace, ev, &sample);
	off_cpu_leave(&self->off_cpu, model_task(model, tid), ev, stack);
}

static void on_interval(void *self, const struct interval *interval)
{
	off_cpu_add_interval(&((struct profile *)self)->off_cpu, interval);
}

static void on_process_change(void *self, const struct event *ev)
{
	symbolizer_follow(((struct profile *)self)->symbolizer, ev);
}

static struct error *profile_create(struct context *context, void **out)
{
	struct profile *self = *out = NEW(struct profile);
	struct observer on_cpu = {self, ALL_KINDS, on_event, .ignores_args = true};
	struct observer off_cpu = {self, KIND(EV_SWITCH), on_switch, .interval = on_interval};

	// The stacks of tracepoints do not tell where the CPU time went.
	if (context->only_consulted)
		on_cpu.kinds = KIND(EV_SAMPLE);
	self->context = context;
	task_set_init(&self->applications);
	TRY(choices_init(&self->choices, context->options));
	TRY(symbolizer_create(options_text(context->options, "symfs"),
			      options_text(context->options, "kallsyms"), &self->symbolizer));
	self->tally = (struct profile_tally){&self->choices, symbolizer_catalog(self->symbolizer),
					     context->filter};
	self->off_cpu.tally = &self->tally;
	context->request.samples = true;
	model_observe(context->model, self->choices.off_cpu ? &off_cpu : &on_cpu);
	model_observe(context->model,
		      &(struct observer){self, SYMBOLIZER_KINDS, on_process_change});
	return NULL;
}

static void profile_destroy(void *context)
{
	struct profile *self = context;

	off_cpu_deinit(&self->off_cpu);
	profile_tally_deinit(&self->tally);
	symbolizer_destroy(self->symbolizer);
	choices_deinit(&self->choices);
	task_set_deinit(&self->applications);
	intern_deinit(&self->application_names);
	free(self->sources.items);
	free(self);
}

static struct coverage profile_coverage(const struct trace *trace)
{
	static const char remedy[] = "perf record -a -g";

	if (!trace_has(trace, KIND(EV_SAMPLE)) && !trace->has_stacks)
		return (struct coverage){false, "samples or stacks", remedy};
	if (!trace->has_stacks)
		return (struct coverage){true, "stacks", remedy};
	return (struct coverage){.available = true};
}

static bool profile_names_events(const void *self)
{
	return ((const struct profile *)self)->choices.off_cpu;
}

static struct error *conclude_off_cpu(struct profile *self, struct result *result)
{
	struct off_cpu *off_cpu = &self->off_cpu;

	if (!off_cpu->switches)
		return error_remedy(error_create(ERR_NO_ANSWER,
						 "`profile --off-cpu` needs sched_switch events "
						 "with stacks, and the trace has none"),
				    "Record them with: perf record -a -g -e sched:sched_switch");
	off_cpu_finish(off_cpu);
	if (off_cpu->unfinished)
		result_note(result,
			    "switches left out, because the trace ends before the task runs "
			    "again: %s (after %s in all)",
			    format_count(off_cpu->unfinished).text,
			    format_duration(off_cpu->unfinished_ns).text);
	if (off_cpu->uncertain)
		result_warn(result,
			    "switches left out, because the trace misses when the task ran "
			    "again: %s",
			    format_count(off_cpu->uncertain).text);
	context_warn_of_scope(self->context, result);
	return NULL;
}

static struct error *check_events(const struct profile *self)
{
	const struct trace *trace = self->context->model->trace;
	SCOPED_BUFFER struct buffer names = {0};

	if (self->has_chosen_event || !self->choices.events.count)
		return NULL;
	ARRAY_EACH(type, trace->types)
		if ((*type)->count && ((*type)->kind == EV_SAMPLE || trace->has_stacks))
			buffer_format(&names, "%s%.*s", names.length ? ", " : "",
				      STR_ARGS((*type)->name));
	return error_remedy(error_create(ERR_NO_ANSWER, "no sampled event matches --event"),
			    "It has: %s", buffer_view(&names).data);
}

static void suggest_flame_graph(const struct profile *self, struct result *result)
{
	SCOPED_BUFFER struct buffer arguments = {0};

	ARRAY_EACH(option, self->context->options->given) {
		const char *name = option->spec->name;

		if ((!option_spec_find(profile_options, str_from(name)) &&
		     !option_spec_find(filter_options, str_from(name))) ||
		    !strcmp(name, "by"))
			continue;
		buffer_format(&arguments, "--%s ", name);
		if (option->spec->value) {
			escape_shell(&arguments, str_from(option->value));
			buffer_char(&arguments, ' ');
		}
	}
	buffer_text(&arguments, "--format svg -o flame.svg");
	context_suggest(self->context, result, "profile", buffer_view(&arguments).data,
			"As a flame graph");
}

static bool any_task(void *context UNUSED, const struct task *task UNUSED)
{
	return true;
}

static struct error *profile_finish(void *context, struct result *result)
{
	struct profile *self = context;
	const struct model *model = self->context->model;
	struct profile_report report = {.tally = &self->tally,
					.result = result,
					.chooses_tasks =
						filter_chooses_tasks(self->context->filter)};

	TRY(self->choices.off_cpu ? conclude_off_cpu(self, result) : check_events(self));
	groups_init(&report.groups,
		    self->application_names.texts.count ? &self->applications : &model->tasks,
		    self->context->filter, any_task, NULL);
	report_add_profile(&report);
	if (self->choices.wants_stacks)
		report_add_stacks(&report);
	report_add_binaries(&report);
	groups_deinit(&report.groups);
	if (symbolizer_not_unwound(self->symbolizer))
		result_warn(result,
			    "stacks that cannot be unwound on their architecture: %s; record "
			    "with --call-graph fp",
			    format_count(symbolizer_not_unwound(self->symbolizer)).text);
	if (model->trace->has_stacks && self->context->options)
		suggest_flame_graph(self, result);
	return NULL;
}

const struct analysis profile_analysis = {
	.manual =
		{
			.name = "profile",
			.operands = "[TRACE]",
			.summary = "Which code used the CPUs, or waited off them",
			.description =
				"Adds up the samples of perf.data, perf script or opreport by "
				"binary and "
				"symbol, or by the keys of --by. `self` is the share of samples "
				"taken in that "
				"code, and `total` includes what it called. Shares stay relative "
				"to the whole "
				"under every filter, and different events are never added "
				"together.\n"
				"--format svg draws a flame graph, or without stacks the largest "
				"shares on "
				"each CPU. --format folded writes the stacks for other tools.\n"
				"A binary gives symbols only if it is the build that was recorded. "
				"The table "
				"binaries says which were found, and where.",
			.options = profile_options,
			.examples =
				(const struct example[]){
					{"profile run.data", "Show the hottest functions."},
					{"profile run.data --by cpu,task",
					 "Show who used each CPU."},
					{"profile run.data --format svg -o flame.svg",
					 "Draw a flame graph."},
					{"profile run.data --off-cpu --task '^audio$'",
					 "Show where one task waits."},
					{"profile run.data --kallsyms kallsyms --symfs binaries",
					 "Name the code of a recording from another machine."},
					{0},
				},
			.order = 60,
		},
	.tables = (const struct table_spec *const[]){&profile_table, &totals_table, &stacks_table,
						     &binaries_table, NULL},
	.coverage = profile_coverage,
	.names_events = profile_names_events,
	.create = profile_create,
	.finish = profile_finish,
	.destroy = profile_destroy,
};
