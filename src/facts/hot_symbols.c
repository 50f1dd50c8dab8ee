#include "facts/hot_symbols.h"

static void init(void *context, struct facts *facts)
{
	struct hot_symbols *self = context;
	const struct samples_request request = {
		.mode = SAMPLES_SELF,
		.by = {.binary = true, .module = true, .symbol = true},
		.symbols = facts->symbols};

	self->filter = facts->filter;
	facts->request->samples = true;
	facts_fail(facts, samples_create(facts->model, facts->filter, &request, &self->samples));
}

static void finish(void *context)
{
	struct hot_symbols *self = context;

	self->found = samples_finish(self->samples, self->filter);
}

static void deinit(void *context)
{
	samples_destroy(((struct hot_symbols *)context)->samples);
}

struct hot_symbols *hot_symbols_of(struct facts *facts)
{
	static const struct fact fact = {.size = sizeof(struct hot_symbols),
					 .init = init,
					 .finish = finish,
					 .deinit = deinit};

	return facts_get(facts, &fact);
}
