#include "facts/binder.h"

#include "facts/bindings.h"

static void on_sent(void *state, const struct event *ev, const struct field_value *values)
{
	enum { IS_REPLY, FLAGS, TO_THREAD, ONE_WAY = 1 };
	struct binder_calls *self = state;
	const struct task *sender = model_current(self->model, ev);
	int64_t tid = values[TO_THREAD].number;

	if (!sender)
		return;
	ARRAY_AT(self->by_task, sender->index) = (struct binder_call){
		values[IS_REPLY].number == 0 && values[FLAGS].number != UNKNOWN &&
		!(values[FLAGS].number & ONE_WAY)};
	if (values[IS_REPLY].number > 0 && tid > 0 && tid <= INT32_MAX)
		ARRAY_AT(self->by_task, model_task(self->model, (int32_t)tid)->index).replier =
			sender;
}

static void on_received(void *state, const struct event *ev,
			UNUSED const struct field_value *values)
{
	struct binder_calls *self = state;
	const struct task *receiver = model_current(self->model, ev);

	if (receiver)
		ARRAY_AT(self->by_task, receiver->index).is_open = false;
}

// Lost events may have held a reply.
static void on_gap(void *state, UNUSED int32_t cpu)
{
	((struct binder_calls *)state)->by_task.count = 0;
}

// A caller that has run since the reply was sent has received it, even if that was not recorded.
static void on_interval(void *state, const struct interval *interval)
{
	struct binder_calls *self = state;

	if (interval->state == TASK_RUNNING && interval->task->index < self->by_task.count &&
	    self->by_task.items[interval->task->index].replier)
		self->by_task.items[interval->task->index].is_open = false;
}

static void init(void *state, struct facts *facts)
{
	static const struct binding sent = {
		"binder_transaction", {"reply", "flags", "to_thread|dest_thread"}, on_sent};
	static const struct binding received = {
		"binder_transaction_received", {"debug_id|transaction"}, on_received};

	((struct binder_calls *)state)->model = facts->model;
	bindings_add(facts, &sent, state);
	bindings_add(facts, &received, state);
	model_observe(facts->model,
		      &(struct observer){state, .interval = on_interval, .gap = on_gap});
}

static void deinit(void *state)
{
	free(((struct binder_calls *)state)->by_task.items);
}

struct binder_calls *binder_calls_of(struct facts *facts)
{
	static const struct fact fact = {
		.size = sizeof(struct binder_calls), .init = init, .deinit = deinit};

	return facts_get(facts, &fact);
}
