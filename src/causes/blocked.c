// In state D for no reason that another cause knows.
#include "causes/cause.h"

static void claim(UNUSED void *state, const struct interval_facts *facts, struct division *division)
{
	struct segment segment = whole_of(facts->interval, CAUSE_BLOCKED);

	segment.detail = facts->stack ? facts->stack->function : NULL;
	division_claim(division, segment);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	if (share->detail)
		SAY(prose, "It was blocked in the kernel's %s. ", share->detail);
	else if (!trace_has(prose->facts->model->trace, KIND(EV_BLOCK_COMPLETE)))
		SAY(prose,
		    "To tell a disk from memory or a lock, record with `coresift record --with "
		    "causes`. ");
}

const struct cause blocked_cause = {
	.name = "blocked",
	.precedence = 150,
	.is_delay = true,
	.activity = "blocked",
	.needs = EVIDENCE_BLOCKING,
	.events = "sched:sched_blocked_reason",
	.clues = {[TASK_BLOCKED] = CLUE_ALWAYS},
	.claim = claim,
	.explain = explain,
};
