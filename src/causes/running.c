// Whatever is left of a task's time on a CPU.
#include "causes/cause.h"

static void claim(UNUSED void *state, const struct interval_facts *facts, struct division *division)
{
	division_claim(division, whole_of(facts->interval, CAUSE_RUNNING));
}

const struct cause running_cause = {
	.name = "running",
	.precedence = 160,
	.activity = "running",
	.events = "sched:sched_switch",
	.clues = {[TASK_RUNNING] = CLUE_ALWAYS},
	.claim = claim,
};
