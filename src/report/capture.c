#include "report/capture.h"

#include "report/pictures.h"
#include "report/stalls.h"
#include "report/tables.h"

struct capture {
	struct context *context;
	struct task_totals *totals;
	struct page_stalls stalls;
	struct picture_scope scope;
};

static struct error *capture_create(struct context *context, void **self)
{
	struct capture *capture = *self = NEW(struct capture);

	capture->context = context;
	context->rereads = true;
	capture->totals = task_totals_of(context->facts);
	resolved_log_of(context->facts);
	page_stalls_init(&capture->stalls, context);
	return NULL;
}

static void capture_destroy(void *self)
{
	struct capture *capture = self;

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

// A trace of samples alone is not worth a second pass.
static bool has_pictures(const struct picture_scope *scope)
{
	const struct trace *trace = scope->first->trace;

	return trace->first_ns != UNKNOWN && scope->from_ns < scope->to_ns &&
	       (scope->index.has_states || trace_has(trace, duration_kinds()));
}

static struct error *draw(struct capture *capture, struct buffer *out, struct result *result)
{
	CLEANUP(later_pass_deinit) struct later_pass pass = {0};
	CLEANUP(pictures_deinit) struct pictures pictures = {0};

	later_pass_init(&pass, capture->context->facts);
	pictures_init(&pictures, &capture->scope, &pass.facts);
	TRY(later_pass_run(&pass));
	pictures_write(&pictures, resolved_log_of(capture->context->facts), out, result);
	return NULL;
}

static struct error *capture_finish(void *self, struct result *result)
{
	struct capture *capture = self;
	struct context *context = capture->context;
	const struct capture_request *request = context->argument;
	const struct trace *trace = context->model->trace;
	struct picture_scope *scope = &capture->scope;

	// If the page has no room for every stack, it should lose the rarest.
	ARRAY_EACH(table, result->tables)
		if (page_table_stack_column(*table) >= 0)
			table_sort(*table, "samples", FALLING);
	if (request->redactor)
		tell_names(context, request->redactor);
	else
		*request->operands = str_skip(context_command(context, result, "why", ""),
					      strlen("coresift why "));
	*scope = (struct picture_scope){
		.first = context->model,
		.filter = context->filter,
		.from_ns = MAX(trace->first_ns, context->filter->from_ns),
		.to_ns = MIN(trace->last_ns, context->filter->to_ns),
	};
	task_index_init(&scope->index, capture->totals, context->filter);
	TRY(page_stalls_explain(&capture->stalls, scope, result));
	if (has_pictures(scope))
		return draw(capture, request->series, result);
	buffer_text(request->series, "null");
	return NULL;
}

const struct analysis capture_analysis = {
	.manual.name = "report",
	.create = capture_create,
	.finish = capture_finish,
	.destroy = capture_destroy,
};
