#include "report/capture.h"

#include <inttypes.h>

#include "report/heat.h"
#include "report/timeline.h"

struct capture {
	struct census census;
	struct cast cast;
	stall_list stalls;
};

static struct error *capture_create(struct context *context, void **self)
{
	struct capture *capture = *self = NEW(struct capture);

	context->rereads = true;
	census_init(&capture->census, context);
	return NULL;
}

static void capture_destroy(void *self)
{
	struct capture *capture = self;

	census_deinit(&capture->census);
	cast_deinit(&capture->cast);
	free(capture->stalls.items);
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

static void write_stalled(const struct capture *capture, struct buffer *out)
{
	const char *comma = "";

	buffer_char(out, '[');
	ARRAY_EACH(stall, capture->stalls) {
		if (!stall->interval)
			continue;
		buffer_format(out, "%s%d", comma, cast_find(&capture->cast, stall->task));
		comma = ",";
	}
	buffer_char(out, ']');
}

static struct error *draw(struct capture *capture, struct buffer *out)
{
	struct context *context = capture->census.context;
	const struct trace *trace = context->model->trace;
	int64_t from_ns = MAX(trace->first_ns, context->filter->from_ns);
	int64_t to_ns = MIN(trace->last_ns, context->filter->to_ns);

	if (trace->first_ns == UNKNOWN || from_ns >= to_ns) {
		buffer_text(out, "null");
		return NULL;
	}

	SCOPED(model) struct model *model = model_create();
	SCOPED(timeline)
	struct timeline *timeline = timeline_create(&capture->cast, &capture->census,
						    &capture->stalls, model, from_ns, to_ns);
	SCOPED(heat)
	struct heat *heat = heat_create(&capture->cast, context, model, from_ns, to_ns,
					!timeline_is_exact(&capture->census));

	if (capture->cast.members.count || capture->census.intervals)
		TRY(context->replay(context, model));
	buffer_format(out, "{\"origin\":\"%" PRId64 "\",\"span\":%" PRId64 ",\"stalled\":", from_ns,
		      to_ns - from_ns);
	write_stalled(capture, out);
	buffer_text(out, ",\"timeline\":");
	if (capture->census.intervals && trace->names_cpus)
		timeline_write(timeline, out);
	else
		buffer_text(out, "null");
	buffer_text(out, ",\"heat\":");
	heat_write(heat, out);
	buffer_char(out, '}');
	return NULL;
}

static struct error *capture_finish(void *self, struct result *result)
{
	struct capture *capture = self;
	struct context *context = capture->census.context;
	const struct capture_request *request = context->argument;

	// If the page has no room for every stack, it should lose the rarest.
	if (result_find_table(result, "stacks"))
		table_sort(result_find_table(result, "stacks"), "samples", FALLING);
	if (request->redactor)
		tell_names(context, request->redactor);
	cast_init(&capture->cast, &capture->census, result);
	capture->stalls = page_stalls_choose(&capture->census, &capture->cast, result);
	TRY(page_stalls_explain(&capture->stalls, context, result));
	return draw(capture, request->series);
}

const struct analysis capture_analysis = {
	.manual.name = "report",
	.create = capture_create,
	.finish = capture_finish,
	.destroy = capture_destroy,
};
