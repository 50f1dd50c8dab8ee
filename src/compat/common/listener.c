#include "compat/common/listener.h"

#include "cli/runs.h"

struct listener_state {
	const struct listener *listener;
	struct model *model;
	struct error *failure;
};

static void on_event(void *state, const struct event *ev)
{
	struct listener_state *self = state;

	if (ev->flags & EVENT_SIDEBAND || self->failure)
		return;
	self->failure = self->listener->event(self->listener->self, self->model, ev);
	self->model->stop = self->failure != NULL;
}

static struct error *create(struct context *context, void **state)
{
	struct listener_state *self = *state = NEW(struct listener_state);

	*self = (struct listener_state){context->argument, context->model};
	context->request.kinds |= self->listener->decoded;
	context->request.fields = self->listener->reads_fields;
	context->request.samples = self->listener->reads_samples;
	model_observe(context->model,
		      &(struct observer){self, ALL_KINDS, on_event, .ignores_args = true});
	return NULL;
}

static struct error *finish(void *state, UNUSED struct result *result)
{
	struct listener_state *self = state;

	if (self->failure || !self->listener->finish)
		return TAKE(self->failure);
	return self->listener->finish(self->listener->self, self->model->trace);
}

static void destroy(void *state)
{
	struct listener_state *self = state;

	error_destroy(self->failure);
	free(self);
}

struct error *listener_run(const struct listener *listener, const char *path)
{
	static const struct analysis analysis = {
		.manual.name = "compat", .create = create, .finish = finish, .destroy = destroy};
	CLEANUP(result_deinit) struct result result = {0};

	return run_job((struct job){.path = path,
				    .analyses = (const struct analysis *const[]){&analysis, NULL},
				    .argument = (void *)listener},
		       &result);
}

void write_full_name(struct buffer *out, const struct event_type *type)
{
	buffer_str(out, type->system);
	buffer_text(out, type->system.length ? ":" : "");
	buffer_str(out, type->name);
}
