#include "report/capture.h"

#include <stdatomic.h>

#include "base/threads.h"
#include "report/pictures.h"
#include "report/stalls.h"

struct capture {
	struct context *context;
	struct task_totals *totals;
	struct page_stalls stalls;
	struct picture_scope scope;

	struct pictures pictures;
	struct thread thread;
	bool has_thread;
	// The overview is drawn, or the details are settled. Whoever finds it set goes on to draw
	// the rest, so that no thread waits: a second pass may want it.
	atomic_bool is_half_ready;
	struct error *failure; // to draw them
};

static struct error *capture_create(struct context *context, void **self)
{
	struct capture *capture = *self = NEW(struct capture);

	capture->context = context;
	((struct capture_request *)context->argument)->capture = capture;
	context->rereads = true;
	capture->totals = task_totals_of(context->facts);
	resolved_log_of(context->facts);
	duration_log_of(context->facts);
	page_stalls_init(&capture->stalls, context);
	return NULL;
}

static void capture_destroy(void *self)
{
	struct capture *capture = self;

	pictures_deinit(&capture->pictures);
	error_destroy(capture->failure);
	task_index_deinit(&capture->scope.index);
	free(capture->scope.details.items);
	free(capture);
}

// A sentence may name a task that no table has, or by a name that it has since dropped.
static void tell_names(const struct context *context, struct redactor *redactor)
{
	const struct task_set *tasks = &context->model->tasks;

	ARRAY_EACH(task, tasks->all) {
		if (task_is_idle(*task))
			continue;
		redactor_learn(redactor, "task", naming_label(context->naming, *task));
		redactor_learn(redactor, "vm", naming_vm(context->naming, *task));
	}
	ARRAY_EACH(name, tasks->names.texts)
		redactor_learn(redactor, "task", *name);
	redactor_learn_events(redactor, context->model->trace);
	redactor_learn(redactor, "path", str_from(context->naming->map_path));
}

static bool has_pictures(const struct picture_scope *scope)
{
	const struct trace *trace = scope->first->trace;

	return trace->first_ns != UNKNOWN && scope->from_ns < scope->to_ns &&
	       (scope->index.has_states || trace_has(trace, duration_kinds()));
}

static void draw_rest(void *self)
{
	struct capture *capture = self;
	const struct capture_request *request = capture->context->argument;

	if (!capture->failure)
		capture->failure = pictures_write(&capture->pictures, request->series);
}

static void draw_overview(void *self)
{
	struct capture *capture = self;

	capture->failure = pictures_draw_overview(&capture->pictures);
	if (atomic_exchange(&capture->is_half_ready, true))
		draw_rest(capture);
}

static void await_step(struct capture *capture)
{
	if (capture->has_thread)
		thread_join(&capture->thread);
	capture->has_thread = false;
}

static void begin_step(struct capture *capture, void (*step)(void *capture))
{
	await_step(capture);
	capture->has_thread = thread_start(&capture->thread, step, capture);
	if (!capture->has_thread)
		step(capture);
}

static struct error *overview_create(struct context *context, void **self)
{
	*self = context->argument;
	return NULL;
}

static struct error *overview_finish(void *request, struct result *result UNUSED)
{
	struct capture *capture = ((struct capture_request *)request)->capture;
	struct context *context = capture->context;
	const struct trace *trace = context->model->trace;
	struct picture_scope *scope = &capture->scope;

	*scope = (struct picture_scope){
		.first = context->model,
		.filter = context->filter,
		.from_ns = MAX(trace->first_ns, context->filter->from_ns),
		.to_ns = MIN(trace->last_ns, context->filter->to_ns),
	};
	task_index_init(&scope->index, capture->totals, duration_log_of(context->facts),
			context->filter);
	if (!has_pictures(scope))
		return NULL;
	capture->pictures.scope = scope;
	capture->pictures.durations = duration_log_of(context->facts);
	capture->pictures.intervals = resolved_log_of(context->facts);
	begin_step(capture, draw_overview);
	return NULL;
}

const struct analysis overview_analysis = {
	.manual.name = "report",
	.create = overview_create,
	.finish = overview_finish,
};

static struct error *capture_finish(void *self, struct result *result)
{
	struct capture *capture = self;

	TRY(page_stalls_explain(&capture->stalls, &capture->scope, result));
	if (atomic_exchange(&capture->is_half_ready, true))
		begin_step(capture, draw_rest);
	return NULL;
}

static struct error *await_pictures(struct capture *capture, struct result *result)
{
	const struct capture_request *request = capture->context->argument;

	await_step(capture);
	TRY(TAKE(capture->failure));
	if (request->series->length)
		pictures_add_tables(&capture->pictures, result);
	else
		buffer_text(request->series, "null");
	return NULL;
}

static struct error *capture_conclude(void *self, struct result *result)
{
	struct capture *capture = self;
	struct context *context = capture->context;
	const struct capture_request *request = context->argument;

	// If the page has no room for every stack, it should lose the rarest.
	ARRAY_EACH(table, result->tables)
		if (page_table_stack_column(*table) >= 0)
			table_sort(*table, "samples", FALLING);
	if (request->redactor)
		tell_names(context, request->redactor);
	else
		*request->operands = str_skip(context_command(context, result, "why", ""),
					      strlen("coresift why "));
	// Every other table is final, unless it is yet to be redacted.
	if (capture->has_thread && !request->redactor)
		page_tables_draft(request->tables, result, RUN_BYTES);
	return await_pictures(capture, result);
}

const struct analysis capture_analysis = {
	.manual.name = "report",
	.create = capture_create,
	.finish = capture_finish,
	.conclude = capture_conclude,
	.destroy = capture_destroy,
};
