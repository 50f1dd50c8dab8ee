// Asleep until a time of the task's own choice. A program does not choose to sleep in state D, so
// there this is the cause only for the kernel's own threads.
#include "causes/rt_throttled.h"
#include "model/subject.h"

struct timed_sleep {
	struct claimant claimant;
	unsigned sleeps_mark;
};

static void init(void *state, struct facts *facts)
{
	((struct timed_sleep *)state)->sleeps_mark =
		sleep_stacks_mark(sleep_stacks_of(facts), "do_nanosleep|hrtimer_nanosleep");
}

static bool is_timer_interrupt(const struct open_interrupt *interrupt)
{
	return interrupt && str_is_among(interrupt->name->text,
					 "local_timer|TIMER|HRTIMER|arch_timer|arch_mem_timer|twd");
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	const struct timed_sleep *self = state;
	struct segment segment = whole_of(facts->interval, CAUSE_TIMER);
	bool is_told =
		facts->expiry || call_is(facts, CALL_SLEEPS) || stack_has(facts, self->sleeps_mark);

	if (!is_told && !is_timer_interrupt(facts->interrupt))
		return;
	if (facts->interval->state == TASK_BLOCKED && !task_is_kernel_thread(facts->interval->task))
		return;
	segment.is_inferred = !is_told;
	division_claim(division, segment);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	if (str_is(str_from(share->detail), DEADLINE_YIELD))
		SAY(prose,
		    "For %s nothing held it back: it had called sched_yield, by which a "
		    "SCHED_DEADLINE task sleeps until its next period. ",
		    phrase_part(share->ns, share->stall_ns, "that time").text);
}

const struct cause timer_cause = {
	.name = "timer",
	.precedence = 130,
	.activity = "asleep on a timer",
	.events = "timer:hrtimer_start|timer:hrtimer_expire_entry|timer:hrtimer_expire_exit",
	.clues = {WHEN_SLEEPING(CLUE_CALL | CLUE_STACK | CLUE_WAKING_INTERRUPT)},
	.state = {.size = sizeof(struct timed_sleep), .init = init},
	.claim = claim,
	.explain = explain,
};
