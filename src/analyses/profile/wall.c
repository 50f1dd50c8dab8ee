#include "analyses/profile/wall.h"

#include "causes/common/resolver.h"

struct wall_samples {
	struct samples_request request;
	struct samples *samples;
};

static const struct fact wall_fact;

static void on_resolved(void *context, const struct resolved_interval *resolved)
{
	const struct wall_samples *self = context;

	if (resolved->interval->state == TASK_RUNNING)
		return;
	SEGMENTS_EACH(segment, resolved) {
		// A frame without a name is "[unknown]" too.
		const char *cause = segment->cause == CAUSE_UNKNOWN ? "unknown cause"
								    : causes[segment->cause]->name;
		const struct time_off_part part = {.start_ns = segment->start_ns,
						   .end_ns = segment->end_ns,
						   .cause = cause,
						   .culprit = segment->culprit};

		samples_add_time_off(self->samples, resolved->interval, &part);
	}
}

static struct error *start(struct wall_samples *self, struct facts *facts,
			   const struct samples_request *request)
{
	self->request = *request;
	facts->request->samples = true;
	TRY(samples_create(facts->model, facts->filter, request, &self->samples));
	resolver_listen(resolver_of(facts), on_resolved, self);
	return NULL;
}

static void init(void *self, struct facts *facts)
{
	const struct wall_samples *earlier = facts_find(facts->earlier, &wall_fact);

	if (earlier)
		facts_fail(facts, start(self, facts, &earlier->request));
}

static void deinit(void *self)
{
	samples_destroy(((struct wall_samples *)self)->samples);
}

static const struct fact wall_fact = {
	.size = sizeof(struct wall_samples), .init = init, .deinit = deinit, .is_redone = true};

struct error *wall_samples_start(struct facts *facts, const struct samples_request *request)
{
	return start(facts_get(facts, &wall_fact), facts, request);
}

struct samples *wall_samples_of(struct facts *facts)
{
	return ((struct wall_samples *)facts_get(facts, &wall_fact))->samples;
}
