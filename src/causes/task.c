// Waiting while another task has the CPU.
#include "causes/cause.h"

struct behind_task {
	struct claimant claimant;
	const struct task_set *tasks;
};

static void init(void *state, struct facts *facts)
{
	((struct behind_task *)state)->tasks = &facts->model->tasks;
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	const struct behind_task *self = state;

	ARRAY_EACH(turn, facts->queue->tasks) {
		struct segment segment = segment_of(turn, CAUSE_TASK);

		// Clock skew can put the task's own slice into its wait.
		if (!turn->holder || turn->holder == facts->interval->task->index)
			continue;
		if (turn->holder < HOLDER_SEVERAL) {
			segment.culprit = self->tasks->all.items[turn->holder];
			segment.culprit_prio = turn->tag;
		}
		segment.is_inferred = facts->queue->is_assumed;
		division_claim(division, segment);
	}
}

const struct cause task_cause = {
	.name = "task",
	.precedence = 60,
	.is_delay = true,
	.activity = "waiting behind other tasks",
	.activity_with_culprit = "waiting behind %s",
	.needs = EVIDENCE_WAITS,
	.events = "sched:sched_switch|sched:sched_waking|sched:sched_wakeup|sched:sched_wakeup_new|"
		  "sched:sched_migrate_task",
	.clues = {[TASK_WAITING] = CLUE_BEHIND_TASK},
	.state = {.size = sizeof(struct behind_task), .init = init},
	.claim = claim,
};
