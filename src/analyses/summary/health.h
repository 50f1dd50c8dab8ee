// What the trace is like as a whole, and what it could not show.
#pragma once

#include "analyses/analysis.h"
#include "causes/common/findings.h"

// Before the trace is read.
void health_prepare(struct facts *facts);

// Sets the result's opening paragraph.
void health_describe(const struct context *context, struct result *result);

// Remarks on the findings that the trace lacks the events for.
void health_tell_of_blind_spots(const struct context *context, struct result *result);
