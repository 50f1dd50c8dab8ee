#include "facts/facts.h"

// A fact is made after those that it asks for, so it is finished after them and released before.
void facts_deinit(struct facts *facts)
{
	while (facts->made.count) {
		struct made_fact made = facts->made.items[--facts->made.count];

		if (made.kind->deinit)
			made.kind->deinit(made.self);
		free(made.self);
	}
	free(TAKE(facts->made.items));
}

void *facts_find(const struct facts *facts, const struct fact *kind)
{
	for (size_t i = 0; facts && i < facts->made.count; i++)
		if (facts->made.items[i].kind == kind)
			return facts->made.items[i].self;
	return NULL;
}

void *facts_get(struct facts *facts, const struct fact *kind)
{
	void *self = facts_find(facts, kind);

	if (self)
		return self;
	self = xcalloc(1, kind->size);
	kind->init(self, facts);
	ARRAY_PUSH(facts->made, (struct made_fact){kind, self});
	return self;
}

void facts_finish(struct facts *facts)
{
	ARRAY_EACH(made, facts->made)
		if (made->kind->finish)
			made->kind->finish(made->self);
}

int64_t facts_window_ns(const struct facts *facts)
{
	const struct trace *trace = facts->model->trace;

	if (trace->first_ns == UNKNOWN)
		return UNKNOWN;
	return filter_clip(facts->filter, trace->first_ns, trace->last_ns);
}

void later_pass_init(struct later_pass *pass, struct facts *first)
{
	*pass = (struct later_pass){
		.facts = {.model = model_create(),
			  .filter = first->filter,
			  .request = first->request,
			  .arch = first->arch,
			  .symfs = first->symfs,
			  .kallsyms = first->kallsyms,
			  .earlier = first},
		.first = first,
	};
	task_set_expect(&pass->facts.model->tasks, &first->model->tasks);
}

void later_pass_deinit(struct later_pass *pass)
{
	facts_deinit(&pass->facts);
	model_destroy(pass->facts.model);
}

struct error *later_pass_run(struct later_pass *pass)
{
	TRY(pass->first->replay(pass->first->engine, pass->facts.model));
	facts_finish(&pass->facts);
	return NULL;
}
