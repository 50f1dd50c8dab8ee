// Interrupted by a hard interrupt, or waiting while one ran.
#include "causes/irq.h"

void interrupted_init(void *state, struct facts *facts)
{
	((struct interrupted *)state)->interrupts = interrupts_of(facts);
}

void interrupted_claim(const struct interrupted *self, const struct interval_facts *facts,
		       struct division *division, enum cause_id cause)
{
	ARRAY_EACH(turn, facts->queue->interrupts) {
		const struct pair_name *name = interrupts_name(self->interrupts, turn->tag);
		struct segment segment = segment_of(turn, cause);

		if ((name->kind == PAIR_IRQ) != (cause == CAUSE_IRQ))
			continue;
		segment.detail = name->text.data;
		if (turn->holder)
			segment.culprit = self->interrupts->model->tasks.all.items[turn->holder];
		division_claim(division, segment);
	}
}

static void claim(void *state, const struct interval_facts *facts, struct division *division)
{
	interrupted_claim(state, facts, division, CAUSE_IRQ);
}

const struct cause irq_cause = {
	.name = "irq",
	.precedence = 40,
	.is_delay = true,
	.activity = "in interrupts",
	.needs = EVIDENCE_INTERRUPTS,
	.events = "irq:irq_handler_entry|irq:irq_handler_exit",
	.clues = {[TASK_RUNNING] = CLUE_INTERRUPTED, [TASK_WAITING] = CLUE_INTERRUPTED},
	.state = {.size = sizeof(struct interrupted), .init = interrupted_init},
	.claim = claim,
};
