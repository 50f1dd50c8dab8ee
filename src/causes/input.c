// Asleep until something outside arrived, or for a reason that the trace does not show.
#include "causes/cause.h"

static void claim(UNUSED void *state, const struct interval_facts *facts, struct division *division)
{
	struct segment segment = whole_of(facts->interval, CAUSE_INPUT);

	segment.detail = facts->call        ? facts->call->name->text.data
			 : facts->interrupt ? facts->interrupt->name->text.data
					    : NULL;
	segment.is_inferred = !facts->interrupt;
	division_claim(division, segment);
}

const struct cause input_cause = {
	.name = "input",
	.precedence = 140,
	.activity = "asleep, waiting for input",
	.events = "raw_syscalls:sys_enter|raw_syscalls:sys_exit",
	.clues = {[TASK_ASLEEP] = CLUE_ALWAYS},
	.claim = claim,
};
