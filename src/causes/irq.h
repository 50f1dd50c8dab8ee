// What hard and soft interrupts have in common.
#pragma once

#include "causes/cause.h"

struct interrupted {
	struct claimant claimant;
	const struct interrupts *interrupts;
};

void interrupted_init(void *state, struct facts *facts);

// Claims the turns of CAUSE_IRQ or of CAUSE_SOFTIRQ.
void interrupted_claim(const struct interrupted *self, const struct interval_facts *facts,
		       struct division *division, enum cause_id cause);
