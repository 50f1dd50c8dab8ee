#include "analyses/profile/report.h"
#include "analyses/profile/wall.h"
#include "base/escape.h"
#include "base/units.h"

struct profile {
	struct context *context;
	struct choices choices;
	struct samples *samples; // NULL in a wall-clock profile
};

static struct error *profile_create(struct context *context, void **out)
{
	struct profile *self = *out = NEW(struct profile);

	self->context = context;
	TRY(choices_init(&self->choices, context->options));

	struct samples_request request = choices_request(&self->choices);

	if (request.mode != SAMPLES_WALL)
		return sampling_create(context, request, &self->samples);
	sampling_add_sources(context, &request.symbols);
	return wall_samples_start(context->facts, &request);
}

static void profile_destroy(void *context)
{
	struct profile *self = context;

	samples_destroy(self->samples);
	choices_deinit(&self->choices);
	free(self);
}

static bool profile_names_events(const void *self)
{
	return ((const struct profile *)self)->choices.mode != SAMPLES_ON_CPU;
}

static struct error *check_off_cpu(const struct profile_report *report)
{
	const struct sample_gaps *gaps = &report->facts->gaps;

	if (!gaps->switches && !report->facts->has_chosen_event)
		return error_remedy(error_create(ERR_NO_ANSWER,
						 "`profile --off-cpu` needs sched_switch events "
						 "with stacks, and the trace has none"),
				    "Record them with: perf record -a -g -e sched:sched_switch");
	if (gaps->unfinished)
		result_note(report->result,
			    "switches left out, because the trace ends before the task runs "
			    "again: %s (after %s in all)",
			    format_count(gaps->unfinished).text,
			    format_duration(gaps->unfinished_ns).text);
	if (gaps->uncertain)
		result_warn(report->result,
			    "switches left out, because the trace misses when the task ran "
			    "again: %s",
			    format_count(gaps->uncertain).text);
	if (gaps->switches)
		context_warn_of_scope(report->context, report->result);
	return NULL;
}

static struct error *check_wall(const struct profile_report *report)
{
	static const char remedy[] =
		"perf record -a -g -e cpu-clock -e sched:sched_switch,sched:sched_waking";
	struct coverage coverage = scheduler_coverage(report->context->model->trace);

	if (!coverage.available)
		return error_remedy(
			error_create(ERR_NO_ANSWER,
				     "`profile --wall` needs %s, and the trace has none",
				     coverage.missing),
			"Record them with: %s", remedy);
	if (!report->facts->has_chosen_event)
		result_note(
			report->result,
			"the trace has no samples of a clock or of cycles, so all time on a CPU "
			"is [running]; record with: %s",
			remedy);
	else if (!report->facts->gaps.switches)
		result_note(report->result,
			    "the switches have no stacks, so time off a CPU has only its cause; "
			    "record with: %s",
			    remedy);
	context_warn_of_scope(report->context, report->result);
	return NULL;
}

static struct error *check_events(const struct profile_report *report)
{
	const struct trace *trace = report->context->model->trace;
	SCOPED_BUFFER struct buffer names = {0};

	if (report->facts->has_chosen_event || !report->choices->events.count)
		return NULL;
	ARRAY_EACH(type, trace->types)
		if ((*type)->count && ((*type)->kind == EV_SAMPLE || trace->has_stacks))
			buffer_format(&names, "%s%.*s", names.length ? ", " : "",
				      STR_ARGS((*type)->name));
	return error_remedy(error_create(ERR_NO_ANSWER, "no sampled event matches --event"),
			    "It has: %s", buffer_view(&names).data);
}

// Every suggested command has the options for symbols anyway.
static void suggest_flame_graph(const struct profile *self, struct result *result)
{
	SCOPED_BUFFER struct buffer arguments = {0};

	ARRAY_EACH(option, self->context->options->given) {
		const char *name = option->spec->name;

		if ((!option_spec_find(profile_options, str_from(name)) &&
		     !option_spec_find(filter_options, str_from(name))) ||
		    str_is_among(str_from(name), "by|kallsyms|symfs"))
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

static void profile_report_deinit(struct profile_report *report)
{
	folded_stacks_deinit(&report->stacks);
}

static struct error *profile_finish(void *context, struct result *result)
{
	struct profile *self = context;
	const struct choices *choices = &self->choices;
	struct samples *samples = self->samples ?: wall_samples_of(self->context->facts);
	CLEANUP(profile_report_deinit)
	struct profile_report report = {
		.context = self->context,
		.choices = choices,
		.facts = samples_finish(samples, self->context->filter),
		.result = result,
	};

	TRY(choices->mode == SAMPLES_ON_CPU ? check_events(&report)
	    : choices->mode == SAMPLES_WALL ? check_wall(&report)
					    : check_off_cpu(&report));
	folded_stacks_fill(&report.stacks, samples, report.facts, &choices->fold);
	if (choices->fold.focus.data)
		TRY(report_add_calls(&report));
	profile_add_table(report.facts, choices, result);
	report_add_totals(&report);
	if (choices->wants_stacks)
		report_add_stacks(&report);
	report_add_binaries(&report);
	sampling_warn_of_gaps(report.facts, result);
	if (self->context->model->trace->has_stacks && self->context->options)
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
				"Adds up the samples of perf.data, perf script, folded stacks or "
				"opreport "
				"by binary and symbol, or by the keys of --by. `self` is the share "
				"of "
				"samples taken in that code, and `total` includes what it called. "
				"Both "
				"are shares of the whole under every filter; beside them is the "
				"share "
				"of what was chosen, or of the time that was not idle. Different "
				"events "
				"are never added together.\n"
				"--format svg draws a flame graph, or without stacks the largest "
				"shares "
				"on each CPU. --format folded writes the stacks for other tools.\n"
				"A binary gives symbols only if it is the build that was recorded. "
				"The "
				"table binaries says which were found, and where.",
			.options = profile_options,
			.examples =
				(const struct example[]){
					{"profile run.data", "Show the hottest functions."},
					{"profile run.data --inline --by symbol,line",
					 "Show the hottest source lines, in inlined functions "
					 "too."},
					{"profile run.data --callers malloc",
					 "Show who called it."},
					{"profile run.data --by cpu,task",
					 "Show who used each CPU."},
					{"profile run.data --format svg -o flame.svg",
					 "Draw a flame graph."},
					{"profile run.data --off-cpu --task '^audio$'",
					 "Show where one task waits."},
					{"profile run.data --wall --task server --format svg -o "
					 "wall.svg",
					 "Draw where a task's time went, on the CPU and off it."},
					{"profile run.data --kallsyms kallsyms --symfs binaries",
					 "Name the code of a recording from another machine."},
					{0},
				},
			.order = 60,
		},
	.tables = (const struct table_spec *const[]){&profile_table, &totals_table, &stacks_table,
						     &binaries_table, &calls_table, NULL},
	.coverage = sampling_coverage,
	.names_events = profile_names_events,
	.create = profile_create,
	.finish = profile_finish,
	.destroy = profile_destroy,
	.page = {.flag = "stacks",
		 .variants =
			 (const struct page_variant[]){
				 {.suffix = "_cpus", .option = "by", .value = "cpu,binary,symbol"},
				 {.suffix = "_off_cpu",
				  .option = "off-cpu",
				  .has_all_tables = true},
				 {0}}},
};
