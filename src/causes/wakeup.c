// On the way to a run queue, or on one whose CPU has yet to leave idle.
#include "causes/cause.h"

static const char *idle_state_name(int32_t state)
{
	static const char *const names[] = {
		"idle state 0", "idle state 1", "idle state 2", "idle state 3", "idle state 4",
		"idle state 5", "idle state 6", "idle state 7", "idle state 8", "idle state 9"};

	return (size_t)state < COUNT_OF(names) ? names[state] : NULL;
}

static void claim(UNUSED void *state, const struct interval_facts *facts, struct division *division)
{
	ARRAY_EACH(turn, facts->queue->tasks) {
		struct segment segment = segment_of(turn, CAUSE_WAKEUP);

		// The turns tile the wait, unless the trace contradicts itself.
		segment.start_ns = division->start_ns;
		segment.detail = turn->holder ? NULL : idle_state_name(turn->tag);
		division_claim(division, segment);
	}
	if (UNLIKELY(division->claimed_to_ns < division->end_ns))
		division_claim(division, whole_of(facts->interval, CAUSE_WAKEUP));
}

const struct cause wakeup_cause = {
	.name = "wakeup",
	.precedence = 70,
	.is_delay = true,
	.activity = "waiting for an idle CPU to wake",
	.needs = EVIDENCE_WAITS,
	.events = "sched:sched_waking|sched:sched_wakeup|power:cpu_idle",
	.clues = {[TASK_WAITING] = CLUE_ALWAYS},
	.claim = claim,
};
