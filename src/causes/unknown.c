// Time in a gap of the trace, and the part of a wait for which it does not tell who had the CPU.
#include "causes/cause.h"

static void claim(UNUSED void *state, const struct interval_facts *facts, struct division *division)
{
	// Only a sleeping task is woken, so one that is woken twice has run and slept unseen.
	if (facts->interval->state == TASK_UNKNOWN || facts->interval->woken_twice) {
		division_claim(division, whole_of(facts->interval, CAUSE_UNKNOWN));
		return;
	}
	ARRAY_EACH(turn, facts->queue->tasks)
		if (turn->holder == HOLDER_UNKNOWN)
			division_claim(division, segment_of(turn, CAUSE_UNKNOWN));
}

const struct cause unknown_cause = {
	.name = "unknown",
	.precedence = 10,
	.activity = "where the trace does not show it",
	.clues = {[TASK_WAITING] = CLUE_HOLE, [TASK_UNKNOWN] = CLUE_ALWAYS},
	.claim = claim,
};
