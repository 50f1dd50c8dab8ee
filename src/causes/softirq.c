// Interrupted by a softirq, or waiting while one ran, in ksoftirqd too.
#include "causes/irq.h"

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	interrupted_claim(state, facts, division, CAUSE_SOFTIRQ);
}

static void explain(struct prose *prose, const struct cause_share *share)
{
	if (share->culprit && share->culprit->index != share->task->index &&
	    share->culprit_ns > share->ns / 2)
		SAY(prose, "%s raised %s of that softirq work. ",
		    phrase_task(prose, share->culprit).text,
		    phrase_percent(share->culprit_ns, share->ns).text);
}

const struct cause softirq_cause = {
	.name = "softirq",
	.precedence = 50,
	.is_delay = true,
	.activity = "in softirqs",
	.activity_with_culprit = "in softirqs that %s raised",
	.needs = EVIDENCE_SOFTIRQS,
	.events = "irq:softirq_entry|irq:softirq_exit|irq:softirq_raise",
	.clues = {[TASK_RUNNING] = CLUE_INTERRUPTED, [TASK_WAITING] = CLUE_INTERRUPTED},
	.state = {.size = sizeof(struct interrupted), .init = interrupted_init},
	.claim = claim,
	.explain = explain,
};
