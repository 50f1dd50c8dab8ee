// Asleep until another task acted: on a pipe, a socket, a child, a join or a condition.
#include "causes/cause.h"
#include "facts/binder.h"
#include "model/subject.h"

#define BINDER "binder"

struct waker_kind {
	const char *name; // for which it was judged
	bool is_kernel_thread;
};

struct peers {
	struct claimant claimant;
	const struct binder_calls *binder;
	unsigned sleeps_mark;
	ARRAY(struct waker_kind) by_task;
	bool tells_interrupts; // some wake has been marked as an interrupt's
};

static void prefetch(void *context, struct coming_task task)
{
	const struct peers *self = context;

	if (!task.is_near)
		ARRAY_PREFETCH(self->by_task, task.index);
}

static void init(void *state, struct facts *facts)
{
	struct peers *self = state;

	self->binder = binder_calls_of(facts);
	model_observe(facts->model, &(struct observer){self, .prefetch = prefetch});
	self->sleeps_mark = sleep_stacks_mark(sleep_stacks_of(facts), "do_nanosleep");
}

static void deinit(void *state)
{
	free(((struct peers *)state)->by_task.items);
}

static inline bool is_kernel_thread(struct peers *self, const struct task *task)
{
	struct waker_kind *kind = &ARRAY_AT(self->by_task, task->index);

	if (UNLIKELY(kind->name != task->name.data))
		*kind = (struct waker_kind){task->name.data, task_is_kernel_thread(task)};
	return kind->is_kernel_thread;
}

// A packet over loopback wakes its reader from a softirq that the sender raised.
static const struct task *sender_of(const struct interval_facts *facts)
{
	const struct open_interrupt *interrupt = facts->interrupt;

	return interrupt && interrupt->name->kind == PAIR_SOFTIRQ &&
			       interrupt->number == SOFTIRQ_NET_RX
		       ? interrupt->raiser
		       : NULL;
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	struct peers *self = state;
	const struct interval *sleep = facts->interval;
	const struct task *peer = facts->waker ? facts->waker : sender_of(facts);
	struct segment segment = whole_of(sleep, CAUSE_PEER);
	const struct binder_call *call = binder_call_of(self->binder, sleep->task);

	self->tells_interrupts |= sleep->waker.interrupt != 0;
	if (UNLIKELY(call) && sleep->state == TASK_ASLEEP && (call->replier || sleep->open)) {
		segment.culprit = call->replier;
		segment.detail = BINDER;
		division_claim(division, segment);
		return;
	}
	// Without the context of a wake, a timer seems to be the task that it interrupted.
	if (!peer || peer == sleep->task || call_is(facts, CALL_SLEEPS) ||
	    stack_has(facts, self->sleeps_mark))
		return;
	// The kernel's threads pass on what came from outside. vfork waits in state D.
	if ((is_kernel_thread(self, peer) && !is_kernel_thread(self, sleep->task)) ||
	    (sleep->state == TASK_BLOCKED && !call_is(facts, CALL_FORKS) &&
	     !(peer->parent == sleep->task && peer->forked_ns >= sleep->start_ns - NS_PER_MS)))
		return;
	segment.culprit = peer;
	segment.detail = facts->call ? facts->call->name->text.data : NULL;
	segment.is_inferred = !facts->waker || !self->tells_interrupts;
	division_claim(division, segment);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	if (!str_is(str_from(share->detail), BINDER))
		return;
	SAY(prose, "It waited for the reply to a binder call");
	if (share->culprit)
		SAY(prose, ", which came from %s", phrase_task(prose, share->culprit).text);
	SAY(prose, ". ");
}

const struct cause peer_cause = {
	.name = "peer",
	.precedence = 120,
	.activity = "waiting for another task",
	.activity_with_culprit = "waiting for %s",
	.needs = EVIDENCE_WAKES,
	.events = "sched:sched_waking|sched:sched_process_fork|sched:sched_process_exec|"
		  "sched:sched_process_exit",
	.clues = {WHEN_SLEEPING(CLUE_ALWAYS)},
	.state = {.size = sizeof(struct peers), .init = init, .deinit = deinit},
	.claim = claim,
	.explain = explain,
};
