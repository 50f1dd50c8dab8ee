#include "compat/common/listener.h"

#include "cli/runs.h"

struct relay {
	const struct listener *listener;
	struct model *model;
	struct error *failure;
};

static void on_event(void *state, const struct event *ev)
{
	struct relay *relay = state;

	if (ev->flags & EVENT_SIDEBAND || relay->failure)
		return;
	relay->failure = relay->listener->event(relay->listener->self, relay->model, ev);
	relay->model->stop = relay->failure != NULL;
}

static struct error *create(struct context *context, void **state)
{
	struct relay *relay = *state = NEW(struct relay);

	*relay = (struct relay){context->argument, context->model};
	context->request.kinds |= relay->listener->decoded;
	context->request.fields = relay->listener->reads_fields;
	context->request.samples = relay->listener->reads_samples;
	model_observe(context->model,
		      &(struct observer){relay, ALL_KINDS, on_event, .ignores_args = true});
	return NULL;
}

static struct error *finish(void *state, UNUSED struct result *result)
{
	struct relay *relay = state;

	if (relay->failure || !relay->listener->finish)
		return TAKE(relay->failure);
	return relay->listener->finish(relay->listener->self, relay->model->trace);
}

static void destroy(void *state)
{
	struct relay *relay = state;

	error_destroy(relay->failure);
	free(relay);
}

struct error *listener_run(const struct listener *listener, const char *path)
{
	static const struct analysis relay = {
		.manual.name = "compat", .create = create, .finish = finish, .destroy = destroy};
	CLEANUP(result_deinit) struct result result = {0};

	return run_job((struct job){.path = path,
				    .analyses = (const struct analysis *const[]){&relay, NULL},
				    .argument = (void *)listener},
		       &result);
}

void write_full_name(struct buffer *out, const struct event_type *type)
{
	buffer_str(out, type->system);
	buffer_text(out, type->system.length ? ":" : "");
	buffer_str(out, type->name);
}
