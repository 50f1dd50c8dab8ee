// Asleep until another task acted: on a pipe, a socket, a child, a join or a condition.
#include "causes/cause.h"
#include "model/subject.h"

struct waker_kind {
	const char *name; // for which it was judged
	bool is_kernel_thread;
};

struct peers {
	struct claimant claimant;
	unsigned sleeps_mark;
	ARRAY(struct waker_kind) by_task;
	bool tells_interrupts; // some wake has been marked as an interrupt's
};

static void init(void *state, struct facts *facts)
{
	struct peers *self = state;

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

	self->tells_interrupts |= sleep->waker.interrupt != 0;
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
};
