#include "engine/engine.h"

#include "base/offload.h"
#include "base/units.h"
#include "engine/compared.h"
#include "engine/evidence.h"
#include "engine/health.h"
#include "engine/task_hints.h"
#include "engine/times.h"
#include "engine/warnings.h"
#include "readers/readers.h"

const struct option_spec reading_options[] = {
	{"formats", "PATH",
	 "Tracepoint formats for a recording that lost its own: a folder of format files, a "
	 "tracefs "
	 "tree, or another perf.data from the same boot.",
	 .is_input = true},
	{"strict", NULL, "Fail if the trace is damaged or lost events."},
	{"jobs", "N",
	 "Use up to N threads, for one trace or several. The default is one for each CPU that "
	 "affinity and the cgroup's quota allow.",
	 .letter = 'j'},
	{0},
};

struct running_analysis {
	const struct analysis *analysis;
	void *self;
};

struct engine {
	const struct job *job;
	struct context context;
	struct naming naming;
	struct filter filter;
	struct facts facts;
	ARRAY(const char *) symfs;
	struct input *input;
	ARRAY(struct trace *) traces; // one for each pass
	ARRAY(struct running_analysis) running;
};

static void engine_deinit(struct engine *engine)
{
	if (engine->job->is_last && !LOOKS_FOR_LEAKS) {
		// Only what may have a thread.
		ARRAY_EACH(trace, engine->traces)
			trace_stop(*trace);
		input_destroy(engine->input);
		return;
	}
	ARRAY_EACH(running, engine->running) {
		if (running->self && running->analysis->destroy)
			running->analysis->destroy(running->self);
	}
	facts_deinit(&engine->facts);
	model_destroy(engine->context.model);
	ARRAY_EACH(trace, engine->traces)
		trace_destroy(*trace);
	offload_destroy(engine->context.request.offload);
	input_destroy(engine->input);
	filter_deinit(&engine->filter);
	naming_deinit(&engine->naming);
	free(engine->traces.items);
	free(engine->symfs.items);
	free(engine->running.items);
}

static void report_progress(const struct job *job, const struct trace *trace)
{
	if (job->progress)
		job->progress(job->progress_context,
			      trace->progress >= 0 ? trace->progress : input_progress(trace->input),
			      trace->events);
}

static struct error *feed_model(struct engine *engine, struct trace *trace, struct model *model)
{
	enum { BATCHES_BETWEEN_REPORTS = 64 };
	SCOPED_FREE struct batch *batch = xrealloc(NULL, 1, sizeof(*batch));

	for (size_t round = 1; !result_is_satisfied(engine->context.result) && !model->stop;
	     round++) {
		TRY(trace_next(trace, batch));
		if (!batch->count)
			break;
		model_feed(model, batch);
		if (round % BATCHES_BETWEEN_REPORTS == 0)
			report_progress(engine->job, trace);
	}
	model_finish(model);
	return NULL;
}

static struct error *read_pass(struct engine *engine, struct model *model)
{
	struct trace_request request = engine->context.request;
	struct trace *trace;

	request.kinds |= model_wanted_kinds(model);
	TRY(trace_open(engine->input, &request, &trace));
	ARRAY_PUSH(engine->traces, trace);
	if (!engine->naming.map_path)
		name_map_add_stored(&engine->naming.map, trace->machine);
	model_start(model, trace);

	struct error *err = feed_model(engine, trace, model);

	model_flush(model);
	trace_abandon(trace);
	return err;
}

static struct error *read_again(void *self, struct model *model)
{
	struct engine *engine = self;

	trace_stop(engine->traces.items[engine->traces.count - 1]);
	TRY(input_rewind(engine->input));
	TRY(read_pass(engine, model));

	// Its reader's thread would hold a share of the budget.
	if (model->stop)
		trace_stop(engine->traces.items[engine->traces.count - 1]);
	return NULL;
}

static struct error *replay(struct context *context, struct model *model)
{
	return read_again(context->engine, model);
}

static void start_filter(void *filter, int64_t start_ns)
{
	filter_start(filter, start_ns);
}

static struct error *prepare(struct engine *engine, struct result *result)
{
	const struct job *job = engine->job;
	struct context *context = &engine->context;

	*context = (struct context){
		.trace_path = job->path,
		.options = job->options,
		.argument = job->argument,
		.model = model_create(),
		.filter = &engine->filter,
		.naming = &engine->naming,
		.facts = &engine->facts,
		.result = result,
		.for_people = job->for_people,
		.shown_rows = job->shown_rows,
		.most_rows = job->most_rows,
		.request.formats_path = options_text(job->options, "formats"),
		.request.offload = offload_create(),
		.replay = replay,
		.engine = engine,
	};
	for (const char *path; (path = options_nth(job->options, "symfs", engine->symfs.count));)
		ARRAY_PUSH(engine->symfs, path);
	engine->facts = (struct facts){
		.model = context->model,
		.filter = context->filter,
		.request = &context->request,
		.arch = options_text(job->options, "arch"),
		.symbols = {.symfs = engine->symfs.items,
			    .symfs_count = engine->symfs.count,
			    .kallsyms = options_text(job->options, "kallsyms")},
		.replay = read_again,
		.engine = engine,
	};
	context->model->offload = context->request.offload;
	context->model->on_start = start_filter;
	context->model->on_start_context = context->filter;
	TRY(filter_init(&engine->filter, job->options, &engine->naming));
	for (const struct analysis *const *analysis = job->analyses; *analysis; analysis++)
		ARRAY_PUSH(engine->running, (struct running_analysis){*analysis});
	ARRAY_EACH(running, engine->running) {
		TRY(running->analysis->create(context, &running->self));
	}
	TRY(facts_check(&engine->facts));
	TRY(naming_init(&engine->naming, job->options, job->path));
	tell_of_map(&engine->naming, result);
	TRY(engine->input ? NULL : trace_input_open(job->path, &engine->input));
	return context->rereads || engine->facts.rereads ? input_allow_rewind(engine->input) : NULL;
}

static struct str describe_trace(const struct engine *engine, const struct trace *trace)
{
	SCOPED_BUFFER struct buffer line = {0};
	size_t cpus = model_cpu_count(engine->context.model);
	int64_t window_ns = context_window_ns(&engine->context);

	buffer_format(&line, "%s: ", input_name(engine->input));
	if (trace->events || !trace_has(trace, SWITCH_KINDS))
		buffer_format(&line, "%s event%s", format_count(trace->events).text,
			      plural(trace->events));
	else
		buffer_text(&line, "switch records");
	if (cpus)
		buffer_format(&line, " on %zu CPU%s", cpus, plural((int64_t)cpus));
	if (window_ns != UNKNOWN)
		buffer_format(&line, " in %s",
			      format_duration(trace->last_ns - trace->first_ns).text);
	if (window_ns != UNKNOWN && window_ns < trace->last_ns - trace->first_ns)
		buffer_format(&line, ", of which %s shown", format_duration(window_ns).text);
	return arena_copy(&engine->context.result->arena, buffer_view(&line));
}

static struct error *cannot_answer(const struct analysis *analysis, const struct trace *trace,
				   struct coverage coverage)
{
	struct error *err = error_create(ERR_NO_ANSWER, "`%s` needs %s, and the trace has none",
					 analysis->manual.name, coverage.missing);

	if (trace->anomalies[ANOMALY_MISSING_FORMAT].count)
		return error_remedy(err,
				    "Its tracepoints cannot be told apart without their formats. "
				    "Supply them with --formats.");
	return error_remedy(err, "Record them with: %s", coverage.remedy);
}

// A lenient job goes on without an analysis that has no answer, and keeps the reason. It is said
// aloud if the trace's events promised one: by `why`, where nothing stalled.
static struct error *note_refusal(struct engine *engine, const struct running_analysis *running,
				  bool aloud, struct error *err)
{
	if (!err || err->code != ERR_NO_ANSWER || !engine->job->lenient)
		return err;

	struct result *result = engine->context.result;

	if (aloud)
		result_note(result, "`%s` is left out: %s", running->analysis->manual.name,
			    err->cause);
	ARRAY_PUSH(result->refusals,
		   (struct caveat){running->analysis->tables,
				   arena_format(&result->arena, "%s%s%s", err->cause,
						err->remedy ? ". " : "",
						err->remedy ? err->remedy : "")});
	error_destroy(err);
	return NULL;
}

static struct error *answer(struct engine *engine, struct running_analysis *running,
			    struct result *result)
{
	size_t warnings = result->warnings.count;

	TRY(running->analysis->finish(running->self, result));
	if (!engine->job->withholds_warnings)
		return NULL;
	for (size_t i = warnings; i < result->warnings.count; i++)
		ARRAY_PUSH(result->withheld,
			   (struct caveat){running->analysis->tables, result->warnings.items[i]});
	result->warnings.count = warnings;
	return NULL;
}

static struct error *answer_all(struct engine *engine, struct result *result)
{
	const struct trace *trace = engine->context.model->trace;

	ARRAY_EACH(running, engine->running) {
		struct coverage coverage = analysis_coverage(running->analysis, trace);

		if (running->analysis->names_events &&
		    running->analysis->names_events(running->self))
			TRY(answer(engine, running, result));
		else if (coverage.available)
			TRY(note_refusal(engine, running, true, answer(engine, running, result)));
		else
			TRY(note_refusal(engine, running, false,
					 cannot_answer(running->analysis, trace, coverage)));
	}
	return NULL;
}

static struct error *conclude(struct engine *engine, struct result *result)
{
	const struct trace *trace = engine->context.model->trace;

	health_judge(&engine->context, result);
	if (result->health.verdict == HEALTH_DAMAGED && options_has(engine->job->options, "strict"))
		return error_remedy(error_create(ERR_BAD_DATA, "the trace is damaged"),
				    "Leave out --strict to use what could be read.");
	tell_of_suspends(engine->context.model, result);
	TRY(check_window(&engine->filter, trace, result));
	TRY(check_cpus(&engine->filter, engine->context.model, result));
	result->heading = describe_trace(engine, trace);
	result->window_ns = context_window_ns(&engine->context);
	result->lacks = evidence_lacking(engine->context.model);
	evidence_list_tasks(&engine->context, result);
	compared_describe_subject(&engine->context, result);

	struct error *err = answer_all(engine, result);

	ARRAY_EACH(running, engine->running) {
		if (!running->analysis->conclude)
			continue;

		SCOPED(error)
		struct error *own = running->analysis->conclude(running->self, result);

		err = err ?: TAKE(own);
	}
	TRY(err);
	check_tasks(&engine->filter, engine->context.model, result);
	hint_at_task_patterns(engine->job->options, &engine->naming, engine->context.model, result);
	return NULL;
}

static struct error *run_once(const struct job *job, struct result *result)
{
	CLEANUP(options_deinit) struct options options = {0};
	struct job resolved = *job;
	CLEANUP(engine_deinit) struct engine engine = {.job = &resolved};

	if (times_need_trace(job->options)) {
		TRY(trace_input_open(job->path, &engine.input));
		TRY(times_resolve(job->options, engine.input, result, &options));
		resolved.options = &options;
	}
	TRY(prepare(&engine, result));
	TRY(read_pass(&engine, engine.context.model));
	TRY(facts_finish(&engine.facts));

	struct error *err = conclude(&engine, result);

	return err && err->code != ERR_USAGE ? error_in_file(err, input_name(engine.input)) : err;
}

struct error *engine_run(const struct job *job, struct result *result)
{
	TRY(run_once(job, result));
	return job->narrows_to_subject ? compared_read_subject(job, result) : NULL;
}
