#include "facts/facts.h"

// A fact is made after those that it asks for, so it is finished after them and released before.
void facts_deinit(struct facts *facts)
{
	if (facts->second)
		later_pass_deinit(facts->second);
	free(TAKE(facts->second));
	error_destroy(TAKE(facts->error));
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
	void *self = facts->second ? facts_find(&facts->second->facts, kind) : NULL;

	if (self || (self = facts_find(facts, kind)))
		return self;
	self = xcalloc(1, kind->size);
	kind->init(self, facts);
	ARRAY_PUSH(facts->made, (struct made_fact){kind, self});
	return self;
}

void facts_fail(struct facts *facts, struct error *err)
{
	if (facts->error)
		error_destroy(err);
	else
		facts->error = err;
}

struct error *facts_check(struct facts *facts)
{
	return TAKE(facts->error);
}

static struct error *finish_all(struct facts *facts)
{
	ARRAY_EACH(made, facts->made)
		if (made->kind->finish)
			made->kind->finish(made->self);
	return facts_check(facts);
}

struct error *facts_finish(struct facts *facts)
{
	TRY(finish_all(facts));
	if (!facts->wants_second_pass)
		return NULL;
	later_pass_init(facts->second = NEW(struct later_pass), facts);
	ARRAY_EACH(made, facts->made)
		if (made->kind->is_redone)
			facts_get(&facts->second->facts, made->kind);
	return later_pass_run(facts->second);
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
			  .symbols = first->symbols,
			  .earlier = first},
		.first = first,
	};
	pass->facts.model->offload = first->model->offload;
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
	pass->facts.model->subject = pass->first->model->subject;
	return finish_all(&pass->facts);
}
