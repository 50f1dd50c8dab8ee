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
	if (values[IS_REPLY].number <= 0 || tid <= 0 || tid > INT32_MAX)
		return;

	const struct task *caller = model_task(self->model, (int32_t)tid);
	struct binder_call *call = &ARRAY_AT(self->by_task, caller->index);

	call->is_open = binder_call_of(self, caller) != NULL;
	call->replier = sender;
	call->run_ns = caller->spent_ns[TASK_RUNNING];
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

static void init(void *state, struct facts *facts)
{
	static const struct binding sent = {
		"binder_transaction", {"reply", "flags", "to_thread|dest_thread"}, on_sent};
	static const struct binding received = {
		"binder_transaction_received", {"debug_id|transaction"}, on_received};

	((struct binder_calls *)state)->model = facts->model;
	bindings_add(facts, &sent, state);
	bindings_add(facts, &received, state);
	model_observe(facts->model, &(struct observer){state, .gap = on_gap});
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
