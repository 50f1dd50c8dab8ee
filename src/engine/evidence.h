// What a trace can and cannot tell, for those who judge its tables.
#pragma once

#include "analyses/analysis.h"

// The members of `enum evidence` that a trace, read to its end, does not have.
unsigned evidence_lacking(const struct model *model);

// Fills `result->tasks`, if it is wanted.
void evidence_list_tasks(const struct context *context, struct result *result);
